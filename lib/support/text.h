#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace omc {

// `text` with control characters written as escapes, so that a terminal shows it and does not obey it.
std::string printable(std::string_view text);
// A user's name or value for a message: printable, in single quotes, and cut if very long.
std::string quote(std::string_view text);
// "; did you mean 'x'?" for the closest of `known`, or nothing if none is close.
std::string did_you_mean(std::string_view typed, std::span<const std::string_view> known);

std::string join(std::span<const std::string> parts, std::string_view separator);
// The first `most` items, and then one such as "and 3 more" if there are others.
std::vector<std::string> shortened(std::vector<std::string> items, size_t most);
// The first few names, quoted: "'a', 'b', and 3 more".
std::string list_names(std::vector<std::string> names, size_t most = 10);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);

// "1 stream", "2 streams".
std::string count_of(uint64_t count, std::string_view noun);
// "512 B", "1.5 MiB".
std::string byte_size(uint64_t bytes);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);
// The whole of `text` as a decimal number.
std::optional<uint64_t> parse_unsigned(std::string_view text);
std::optional<int64_t> parse_signed(std::string_view text);
std::optional<double> parse_double(std::string_view text);

}  // namespace omc
