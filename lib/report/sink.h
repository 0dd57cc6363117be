#pragma once

#include <fmt/core.h>

#include <functional>
#include <string_view>
#include <utility>

#include "support/json_writer.h"
#include "support/output.h"

// Every report goes out piece by piece, so that a large one is never in memory whole.
namespace omc::report {

// Takes the pieces of a report in order.
struct Sink : std::function<void(std::string_view)> {
  using function::function;

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) const {
    (*this)(fmt::format(format, std::forward<Args>(args)...) + "\n");
  }
};

// A report that is one JSON object, which starts open. Without a sink, `end().take()` gives all its text.
class JsonReport : public json::Writer {
 public:
  explicit JsonReport(Sink sink = {}) : sink_(std::move(sink)) { begin_object(); }

  // Leaves out an empty text.
  void optional_field(std::string_view name, std::string_view text) {
    if (!text.empty()) field(name, text);
  }

  // A list with `value_of(item)` for each item.
  template <typename Items, typename ValueOf = std::identity>
  void values(std::string_view name, const Items& items, const ValueOf& value_of = {}) {
    key(name).begin_array();
    for (const auto& item : items) value(std::invoke(value_of, item));
    end();
  }

  // These three write a list with an object for each item, which `write_fields(item)` fills. They differ in where they
  // break lines: as json::Layout::Auto does, before each object, or before each field too.
  void objects(std::string_view name, const auto& items, const auto& write_fields) {
    list(name, items, write_fields, json::Layout::Auto, json::Layout::Inline);
  }
  void rows(std::string_view name, const auto& items, const auto& write_fields) {
    list(name, items, write_fields, json::Layout::Lines, json::Layout::Inline);
  }
  void sections(std::string_view name, const auto& items, const auto& write_fields) {
    list(name, items, write_fields, json::Layout::Lines, json::Layout::Lines);
  }

  // Call it after each element of a list that may be long. Those three do so themselves.
  void spill() {
    if (sink_ && ++elements_ % kElementsPerPiece == 0) sink_(take());
  }
  // Ends the object, and gives the sink the rest.
  void finish() { sink_(end().take()); }

 private:
  static constexpr size_t kElementsPerPiece = 512;

  void list(std::string_view name, const auto& items, const auto& write_fields, json::Layout outer,
            json::Layout inner) {
    key(name).begin_array(outer);
    for (const auto& item : items) {
      begin_object(inner);
      write_fields(item);
      end();
      spill();
    }
    end();
  }

  Sink sink_;
  size_t elements_ = 0;
};

class JsonFile : public JsonReport {
 public:
  explicit JsonFile(OutputFile& file) : JsonReport([&file](std::string_view text) { file.write(text); }), file_(file) {}

  // Ends the object and the file. Returns the file's bytes, for copies.
  Blob close() {
    finish();
    return Blob::whole_file(file_.close());
  }

 private:
  OutputFile& file_;
};

}  // namespace omc::report
