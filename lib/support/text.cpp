#include "support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <utility>

#include "support/encoding.h"

namespace omc {
namespace {

constexpr size_t kLongestQuote = 300;

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t i = 1; i <= a.size(); ++i) {
    size_t diagonal = std::exchange(row[0], i);
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (a[i - 1] == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

template <typename T, typename... Base>
std::optional<T> parse_whole(std::string_view text, Base... base) {
  T value{};
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (status != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  bool is_ascii = true;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    is_ascii &= byte < 0x80;
    if (byte < 0x20 || byte == 0x7F) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  if (is_ascii) return result;
  return with_unicode_controls_escaped(result);
}

std::string quote(std::string_view text) {
  if (text.size() <= kLongestQuote) return "'" + printable(text) + "'";
  size_t cut = kLongestQuote;
  while (cut > 0 && (text[cut] & 0xC0) == 0x80) --cut;
  return "'" + printable(text.substr(0, cut)) + "...'";
}

std::string did_you_mean(std::string_view typed, std::span<const std::string_view> known) {
  if (typed.size() > kLongestQuote) return "";
  const std::string folded = lowercase(typed);
  size_t best = std::min<size_t>(typed.size() / 3 + 1, 4) + 1;
  std::string_view closest;
  for (const std::string_view candidate : known) {
    if (candidate.size() >= typed.size() + best || typed.size() >= candidate.size() + best) continue;
    const size_t distance = edit_distance(folded, lowercase(candidate));
    if (distance < best) {
      best = distance;
      closest = candidate;
    }
  }
  return closest.empty() ? "" : fmt::format("; did you mean {}?", quote(closest));
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string result;
  for (size_t at = 0; at < parts.size(); ++at) result.append(at == 0 ? "" : separator).append(parts[at]);
  return result;
}

std::vector<std::string> shortened(std::vector<std::string> items, size_t most) {
  if (const size_t count = items.size(); count > most) {
    items.resize(most);
    items.push_back(fmt::format("and {} more", count - most));
  }
  return items;
}

std::string list_names(std::vector<std::string> names, size_t most) {
  std::transform(names.begin(), names.end(), names.begin(), quote);
  return join(shortened(std::move(names), most), ", ");
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string count_of(uint64_t count, std::string_view noun) {
  const bool takes_es = noun.ends_with("ch") || noun.ends_with("s");
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : takes_es ? "es" : "s");
}

std::string byte_size(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, kUnits.at(unit));
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : bytes) hex += {kDigits[byte >> 4], kDigits[byte & 15]};
  return hex;
}

std::optional<std::string> from_hex(std::string_view hex) {
  if (hex.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2) {
    const auto byte = parse_whole<uint8_t>(hex.substr(at, 2), 16);
    if (!byte) return std::nullopt;
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

std::optional<uint64_t> parse_unsigned(std::string_view text) { return parse_whole<uint64_t>(text); }
std::optional<int64_t> parse_signed(std::string_view text) { return parse_whole<int64_t>(text); }
std::optional<double> parse_double(std::string_view text) { return parse_whole<double>(text); }

}  // namespace omc
