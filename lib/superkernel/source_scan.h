#pragma once

#include <cstdint>
#include <string_view>

#include "support/error.h"
#include "support/input.h"

// Finds out whether a kernel's source takes part in early start, as the kernel compiler does.
namespace omc::superkernel {

// What was found of one of the two functions.
struct Calls {
  uint32_t count = 0;     // the toolchain's matches in preprocessed text; calls in raw source
  bool detected = false;  // the count reaches the toolchain's threshold
  bool forced = false;    // a call may have FORCE=true, and then acts without its macro
  bool missed = false;    // there is a call, but too few to be detected
  bool operator==(const Calls&) const = default;
};

// The default value stands for a kernel without source.
struct SourceScan {
  Calls set;   // SetNextTaskStart
  Calls wait;  // WaitPreTaskEnd
  bool operator==(const SourceScan&) const = default;
};

// Preprocessed text is detected at more than two matches, wherever they stand; raw source at two calls outside
// comments and strings. Linear in the text. Throws Error if it is not C++ text, or ends inside a comment or raw string.
SourceScan scan_source(std::string_view text, bool preprocessed);
// A name that ends in `.i` or `.ii` means preprocessed. Throws an Error that names the file.
SourceScan scan_file(const Path& path);

// Warns, after "`place`: ", of each call that the threshold misses.
void warn_of_missed_calls(const SourceScan& scan, std::string_view place, Diagnostics& diagnostics);

}  // namespace omc::superkernel
