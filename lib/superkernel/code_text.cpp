#include "superkernel/code_text.h"

#include <fmt/core.h>

#include <algorithm>

namespace omc::superkernel {
namespace {

constexpr size_t kLongestRawDelimiter = 16;

bool is_newline(char c) { return c == '\n' || c == '\r'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// The cursor never rests on a line continuation, so only raw strings see them.
class Stripper {
 public:
  explicit Stripper(std::string_view text) : text_(text) { skip_continuations(); }

  CodeText run() && {
    result_.code.reserve(text_.size());
    while (!done()) {
      const size_t start = at_;
      if (is_word(peek())) {
        copy_word();
      } else if (const char c = take(); c == '"' || c == '\'') {
        skip_literal(c);
      } else if (c == '/' && peek() == '/') {
        while (!done() && !is_newline(peek())) take();
      } else if (c == '/' && peek() == '*') {
        skip_block_comment(start);
      } else {
        result_.code += c;
      }
    }
    return std::move(result_);
  }

 private:
  bool done() const { return at_ >= text_.size(); }
  char peek() const { return done() ? '\0' : text_[at_]; }
  char take() {
    const char c = peek();
    ++at_;
    skip_continuations();
    return c;
  }

  // Compilers allow blanks between the backslash and the line's end.
  void skip_continuations() {
    while (peek() == '\\') {
      const size_t end = text_.find_first_not_of(" \t", at_ + 1);
      if (end == std::string_view::npos || !is_newline(text_[end])) return;
      at_ = end + (text_.substr(end, 2) == "\r\n" ? 2 : 1);
    }
  }

  // An identifier, or a number with its digit separators; either may lead into a raw string.
  void copy_word() {
    const size_t start = result_.code.size();
    const bool number = is_digit(peek());
    while (is_word(peek()) || (number && peek() == '\'')) result_.code += take();
    const std::string_view word = std::string_view(result_.code).substr(start);
    if (peek() == '"' && (word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R")) {
      skip_raw_string();
    }
  }

  void skip_literal(char quote) {
    while (!done() && !is_newline(peek())) {
      const char c = take();
      if (c == quote) break;
      if (c == '\\') take();
    }
    result_.code += "\"\"";
  }

  void skip_raw_string() {
    const std::string_view head = text_.substr(at_ + 1, kLongestRawDelimiter + 1);
    const size_t open = head.find_first_of("( )\\\t\r\n");
    if (open == std::string_view::npos || head[open] != '(') return;  // read on as an ordinary literal
    const std::string closing = fmt::format("){}\"", head.substr(0, open));
    const size_t end = text_.find(closing, at_ + open + 2);
    if (end == std::string_view::npos) return give_up("raw string", at_);
    at_ = end + closing.size();
    skip_continuations();
    result_.code += "\"\"";
  }

  void skip_block_comment(size_t start) {
    take();
    while (!done()) {
      if (take() != '*' || peek() != '/') continue;
      take();
      result_.code += ' ';
      return;
    }
    give_up("comment", start);
  }

  void give_up(std::string_view what, size_t start) {
    const auto line = 1 + std::count(text_.begin(), text_.begin() + start, '\n');
    result_.defect = fmt::format("the {} that opens on line {} is never closed", what, line);
    at_ = text_.size();
  }

  std::string_view text_;
  size_t at_ = 0;
  CodeText result_;
};

}  // namespace

CodeText strip_to_code(std::string_view text) { return Stripper(text).run(); }

}  // namespace omc::superkernel
