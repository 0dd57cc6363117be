#pragma once

#include "replay/replay.h"

namespace omc::replay {

struct Loaded {
  Callables stepped;  // what a step launches, in turn
  // The further paths of the files whose branches follow their values. Such a file's first path is in `stepped`, and
  // stands for them in the flags. These are numbered after all of those.
  Callables others;
};

// Without values, each path of a file is a callable that every step launches. Throws one Error for all the files.
Loaded load_files(const ReplayOptions& options, Diagnostics& diagnostics);

}  // namespace omc::replay
