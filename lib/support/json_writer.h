#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/rare.h"

namespace omc::json {

enum class Layout : uint8_t {
  Auto,   // Lines for the outer two levels, Inline below
  Lines,  // one member or element per line
  Inline,
};

// Writes JSON with keys in the order given, laid out so that a text diff is readable.
class Writer {
 public:
  Writer& begin_object(Layout layout = Layout::Auto) { return open('{', '}', layout); }
  Writer& begin_array(Layout layout = Layout::Auto) { return open('[', ']', layout); }
  // Closes the innermost object or array.
  Writer& end();
  Writer& key(std::string_view name);

  // Bytes that are not UTF-8 become U+FFFD.
  Writer& value(std::string_view text);
  Writer& value(const char* text) { return value(std::string_view(text)); }
  Writer& value(bool flag) { return raw(flag ? "true" : "false"); }
  // The shortest form that reads back exactly, always with a point or an exponent; null if not finite.
  Writer& value(double number);
  template <std::integral T>
  Writer& value(T number) {
    return raw(std::to_string(number));
  }
  // A list on one line.
  template <typename T>
  Writer& value(const std::vector<T>& items) {
    begin_array(Layout::Inline);
    for (const T& item : items) value(item);
    return end();
  }
  template <typename T>
  Writer& value(const RareList<T>& items) {
    return value(items.get());
  }
  // Text that is already a JSON value.
  Writer& raw(std::string_view json);

  template <typename T>
  Writer& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  // The text written since the last call, so that a large document can go out in pieces.
  std::string take();

 private:
  struct Level {
    char closer;
    bool lines;
    bool empty = true;
  };

  Writer& open(char opener, char closer, Layout layout);
  void separate();

  std::string text_;
  std::vector<Level> levels_;
  bool after_key_ = false;
};

}  // namespace omc::json
