#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "replay/callable.h"

namespace omc::replay {

// The flags as typed: "[ID:]NAME=FILE", "[ID:]NAME=[ID:]NAME" and "[ID:]NAME".
struct BindingFlags {
  std::vector<std::string> inputs;
  std::vector<std::string> expects;
  std::vector<std::string> connects;
  std::vector<std::string> saves;
};

// A position in a callable's inputs or outputs.
struct PortRef {
  uint32_t callable = 0;
  uint32_t port = 0;
};

struct Feed {
  std::optional<std::string> data;  // from a file
  std::optional<PortRef> from;      // an output; it takes the place of `data` once its callable has run
};

// Where one callable's inputs come from, and what its outputs should be. Both lists have an entry per port.
struct Binding {
  std::vector<Feed> feeds;
  std::vector<std::optional<std::string>> expected;
  std::vector<Path> files_read;
};

// Resolves the names and reads the files. Throws one Error with every wrong name, file, dtype and shape.
std::vector<Binding> bind_ports(const Callables& callables, const BindingFlags& flags);

// A message for each input that has no value in the first step.
std::vector<std::string> unfed_inputs(const Callables& callables, const std::vector<Binding>& bindings);

}  // namespace omc::replay
