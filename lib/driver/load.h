#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "lift/lift.h"
#include "onnx/read_onnx.h"
#include "support/error.h"
#include "timing/roofline.h"

namespace omc::atc {
class Runner;
}

namespace omc::driver {

struct LoadOptions {
  std::string soc_version;  // empty: the input's own, else the default
  onnx_import::InterfaceFlags interface;
  std::vector<Path> plugins;
  std::optional<Path> plan_cache;
  std::optional<Path> kernel_library;
  std::optional<Path> profile;
  std::optional<Path> annotations;
  std::optional<double> launch_us;  // what a launch takes of a measured time; absent: the chip's figure
  timing::CoreLimit core_limit;
  bool for_export = false;  // linked models stay nodes, and another compiler's ops become editable
  lift::Memory memory = lift::Memory::Replan;
  atc::Runner* atc = nullptr;  // it compiles the nodes of an ONNX model that have no kernels
};

// Reads a description, an ONNX model or an .om, and returns it checked and completed, with its
// soc_version set.
graph::Graph load_graph(const Path& path, const LoadOptions& options, Diagnostics& diagnostics);

}  // namespace omc::driver
