#include "support/json_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "support/encoding.h"

namespace omc::json {

void Writer::separate() {
  if (std::exchange(after_key_, false) || levels_.empty()) return;
  Level& level = levels_.back();
  if (!std::exchange(level.empty, false)) text_ += level.lines ? "," : ", ";
  if (level.lines) text_.append("\n").append(2 * levels_.size(), ' ');
}

Writer& Writer::open(char opener, char closer, Layout layout) {
  separate();
  text_ += opener;
  const bool outer = levels_.empty() || (levels_.size() == 1 && levels_.back().lines);
  levels_.push_back({closer, layout == Layout::Lines || (layout == Layout::Auto && outer)});
  return *this;
}

Writer& Writer::end() {
  const Level level = levels_.back();
  levels_.pop_back();
  if (level.lines && !level.empty) text_.append("\n").append(2 * levels_.size(), ' ');
  text_ += level.closer;
  if (levels_.empty()) text_ += '\n';
  return *this;
}

Writer& Writer::key(std::string_view name) {
  value(name);
  text_ += ": ";
  after_key_ = true;
  return *this;
}

Writer& Writer::value(std::string_view text) {
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!std::all_of(text.begin(), text.end(), plain)) {
    return raw(with_unicode_controls_escaped(
        nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)));
  }
  separate();
  text_.append("\"").append(text).append("\"");
  return *this;
}

Writer& Writer::value(double number) {
  if (!std::isfinite(number)) return raw("null");
  const std::string text = fmt::format("{}", number);
  return raw(text.find_first_of(".e") == std::string::npos ? text + ".0" : text);
}

Writer& Writer::raw(std::string_view json) {
  separate();
  text_ += json;
  return *this;
}

std::string Writer::take() { return std::exchange(text_, {}); }

}  // namespace omc::json
