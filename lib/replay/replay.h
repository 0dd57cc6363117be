#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replay/session.h"
#include "support/output.h"

namespace omc::replay {

// The steps from `first` up to, but not including, `end`.
struct Window {
  uint32_t first = 0;
  uint32_t end = 0;
};

// As --gear gives it.
struct GearChoice {
  std::optional<uint32_t> file;  // none: each file that has gears
  uint32_t gear = 0;
};

struct ReplayOptions {
  std::vector<Path> files;
  Path output;
  SessionOptions session;
  std::optional<Window> window;  // none: every step
  std::vector<Path> plugins;
  std::optional<Path> profile;
  std::vector<GearChoice> gears;
};

struct Replayed {
  bool matched = true;
  std::string summary;  // safe to print
};

// Runs the files, and stages all that goes into the output folder, whatever the run finds.
Replayed replay(const ReplayOptions& options, Outputs& outputs, Diagnostics& diagnostics);

}  // namespace omc::replay
