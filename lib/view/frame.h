#pragma once

#include <string_view>

// The files of page/, put together at build time. A page is these two halves with its JSON between them.
namespace omc::view {

extern const std::string_view kBeforeData;
extern const std::string_view kAfterData;

}  // namespace omc::view
