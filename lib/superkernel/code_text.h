#pragma once

#include <string>
#include <string_view>

namespace omc::superkernel {

// C++ text reduced to its code: continued lines are joined, a comment becomes a blank and a literal becomes `""`.
struct CodeText {
  std::string code;
  std::string defect;  // if the text ends inside a block comment or raw string, says so; `code` is what came before
};

// Linear. An ordinary literal that is not closed ends with its line, as prose inside `#if 0` needs.
CodeText strip_to_code(std::string_view text);

}  // namespace omc::superkernel
