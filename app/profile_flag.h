#pragma once

#include <optional>

#include "cli.h"
#include "om/file.h"
#include "profile/apply.h"

namespace omc::app {

// `--profile`, for the commands that look at a compiled file.
struct ProfileFlag {
  void declare(Flags& flags) {
    flags.option("profile", "CSV", "measured costs: an op_summary or kernel_details file", Flags::store(path));
  }

  // Only in memory: the file on disk stays as it is.
  void apply(om::File& file, Diagnostics& diagnostics) const {
    if (!path) return;
    const profile::Profile measured(*path);
    for (om::Model& model : file.models) profile::apply(measured, model, diagnostics);
  }

  std::optional<Path> path;
};

}  // namespace omc::app
