#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/blob.h"

namespace omc {

// SHA-256 as 64 lowercase hex digits.
std::string sha256(std::string_view bytes);
std::string sha256(const Blob& blob);

// The 64-bit FNV-1a hash. It is quick, and guards against accidents only.
uint64_t fnv1a(std::string_view bytes);

}  // namespace omc
