#pragma once

#include <cstdint>
#include <string_view>

namespace omc {

// The versions of CANN, Huawei's toolkit, whose model loaders omc knows, oldest first. The numbers are stored in files.
enum class Cann : uint8_t { V85, V90, V91, V92 };

constexpr Cann kOldestCann = Cann::V85;
constexpr Cann kNewestCann = Cann::V92;

// "8.5".
std::string_view name_of(Cann version);
// Takes "8.5" and "8.5.0". For any other version it fails, and says which one to give instead.
Cann cann_named(std::string_view text);

}  // namespace omc
