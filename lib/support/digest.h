#pragma once

#include <string>
#include <string_view>

#include "support/blob.h"

namespace omc {

// SHA-256 as 64 lowercase hex digits.
std::string sha256(std::string_view bytes);
std::string sha256(const Blob& blob);

}  // namespace omc
