#pragma once

#include <functional>
#include <string>
#include <utility>

#include "report/sink.h"
#include "support/output.h"

namespace omc::app {

// Prints what `write` gives its sink, so that a long report is neither in memory whole nor written line by line.
inline void print_in_pieces(const std::function<void(const report::Sink&)>& write) {
  constexpr size_t kPrintedAtOnce = 1 << 16;
  std::string pending;
  write([&](std::string_view text) {
    if (pending.append(text).size() >= kPrintedAtOnce) print(std::exchange(pending, {}));
  });
  print(pending);
}

}  // namespace omc::app
