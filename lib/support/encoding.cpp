#include "support/encoding.h"

#include <utf8.h>

#include <algorithm>
#include <cstdint>

#include "support/error.h"

namespace omc {
namespace {

bool is_control(uint32_t code) {
  const bool is_c1 = code >= 0x80 && code < 0xA0;
  const bool marks_direction = code == 0x061C || code == 0x200E || code == 0x200F;
  // The line and paragraph separators, then the embeddings and overrides; and the isolates.
  return is_c1 || marks_direction || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

// Without a byte order mark, it shows in a zero byte beside each of the first ASCII characters.
bool is_wide_text(std::string_view start) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) return true;
  if (start.starts_with(std::string_view("\0\0\xFE\xFF", 4))) return true;
  constexpr size_t kLookedAt = 8;
  start = start.substr(0, kLookedAt);
  const auto zeros = std::ranges::count(start, '\0');
  const auto letters = std::ranges::count_if(
      start, [](char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\r' || c == '\t'; });
  return (zeros == 4 && letters == 4) || (zeros == 6 && letters == 2);
}

std::optional<std::string> encoding_fault(std::string_view text, std::string_view file) {
  if (is_wide_text(text)) return fmt::format("{} is UTF-16 or UTF-32 text; save it as UTF-8", file);
  const size_t at = utf8::find_invalid(text);
  if (at == std::string_view::npos) return std::nullopt;
  return fmt::format("{}:{}: {}", file, std::ranges::count(text.substr(0, at), '\n') + 1, bad_byte_fault(text[at]));
}

std::string bad_byte_fault(char byte) {
  return fmt::format("the byte {:#04x} is not UTF-8; the file may be in GBK or Latin-1, so save it as UTF-8",
                     static_cast<uint8_t>(byte));
}

void require_utf8(std::string_view text, std::string_view file) {
  if (const std::optional<std::string> fault = encoding_fault(text, file)) throw Error(*fault);
}

std::string with_unicode_controls_escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view valid = text.substr(0, utf8::find_invalid(text));
    for (const char* at = valid.data(); at != valid.data() + valid.size();) {
      const char* start = at;
      const uint32_t code = utf8::unchecked::next(at);
      if (is_control(code)) {
        result += fmt::format("\\u{:04x}", code);
      } else {
        result.append(start, at);
      }
    }
    if (valid.size() == text.size()) break;
    result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[valid.size()]));
    text.remove_prefix(valid.size() + 1);
  }
  return result;
}

}  // namespace omc
