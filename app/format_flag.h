#pragma once

#include "cli.h"

namespace omc::app {

inline void declare_format_flag(Flags& flags, bool& json) {
  flags.option("format", "text|json", "how to print the result (default: text)", [&json](const std::string& text) {
    json = Flags::choice(text, {"text", "json"}) == 1;
  });
}

}  // namespace omc::app
