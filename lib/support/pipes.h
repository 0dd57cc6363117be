#pragma once

#include "support/input.h"

namespace omc {

// A pipe can be read only once and only in order, but omc looks at a file's start before it reads the file. So the
// first call for a pipe copies all of it into a file in memory. Each call returns a new descriptor of that copy.
// `pipe` is open for reading, and `path` is for messages. Throws Error.
int open_copy_of_pipe(int pipe, const Path& path);

}  // namespace omc
