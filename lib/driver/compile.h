#pragma once

#include <optional>
#include <string>

#include "driver/load.h"
#include "driver/plan.h"
#include "om/file.h"

namespace omc::driver {

struct CompileOptions {
  Path model;
  Path output;  // the suffix may be left out
  LoadOptions load;
  PlanOptions plan;
  bool single_stream = false;  // refuse labels and attached streams
  bool require_kernels = false;
  bool external_weights = false;
  std::optional<Cann> cann_version;  // replaces the one that the model states
  std::optional<Path> keep_schedule;
  std::optional<Path> dump;
  std::optional<Path> depfile;
};

struct Compiled {
  om::File file;
  Path written;  // readable until the outputs are committed
  std::string summary;
};

// The file that --output names, with its suffix. Fails if it names a folder.
Path output_path(Path output, bool mobile);

// Stages the verified .om, and any reports, in `outputs`.
Compiled compile(const CompileOptions& options, Outputs& outputs, Diagnostics& diagnostics);

}  // namespace omc::driver
