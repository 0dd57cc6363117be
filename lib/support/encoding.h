#pragma once

#include <optional>
#include <string>
#include <string_view>

// omc reads and writes text as UTF-8. This tells users when theirs is something else.
namespace omc {

// Whether text that starts like this is UTF-16 or UTF-32, as some Windows programs save it.
bool is_wide_text(std::string_view start);
// "FILE is UTF-16 or UTF-32 text; save it as UTF-8", or "FILE:LINE: the byte 0xd6 is not UTF-8; ...". Nothing if the
// text is UTF-8. `file` is safe to print.
std::optional<std::string> encoding_fault(std::string_view text, std::string_view file);
// The part of that message after the place.
std::string bad_byte_fault(char byte);
// Fails with that message.
void require_utf8(std::string_view text, std::string_view file);

// `text` with an escape such as \u202e for each character that a terminal obeys though it is not in ASCII: the C1
// controls, and those that change the direction of the text. A byte that is not UTF-8 becomes one such as \xd6.
std::string with_unicode_controls_escaped(std::string_view text);

}  // namespace omc
