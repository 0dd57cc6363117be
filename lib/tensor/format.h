#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace omc {

// The name of a tensor's layout, such as "NCHW". It works like a constant std::string and may be any text. A model
// repeats a few names millions of times, so each is stored once and this is only its number.
class TensorFormat {
 public:
  TensorFormat() = default;  // "ND"
  template <std::convertible_to<std::string_view> Text>
  TensorFormat(const Text& name) : index_(index_of(name)) {}

  // It lasts as long as the process.
  const std::string& get() const;
  operator const std::string&() const { return get(); }
  operator std::string_view() const { return get(); }

  bool operator==(const TensorFormat&) const = default;
  template <std::convertible_to<std::string_view> Text>
  bool operator==(const Text& name) const {
    return get() == std::string_view(name);
  }

 private:
  static uint32_t index_of(std::string_view name);

  uint32_t index_ = 2;  // GE's number if it has one
};

// GE's number for a layout.
std::optional<int32_t> format_number(std::string_view format);
// Fails with suggestions unless GE knows the layout.
void check_format(std::string_view format);

}  // namespace omc
