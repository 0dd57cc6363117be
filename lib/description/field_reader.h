#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "graph/problems.h"
#include "support/json.h"

namespace omc::description {

// What an error is about, such as "node 'a': launch 2". It is put into words only if there is an error.
struct Subject {
  std::string_view kind;  // empty: the file as a whole
  std::string_view name;  // empty: its position stands for it
  size_t position = 0;
  const Subject* within = nullptr;
};

// The subject for an object with a "name" key, however broken it is.
Subject subject_of(std::string_view kind, json::Value object, size_t position, const Subject* within = nullptr);

// A key and what to do with its value. It refers to `action`, so it lives only in an argument list.
class Field {
 public:
  enum Need : uint8_t { Optional, Required };

  template <typename Action>
  Field(std::string_view name, const Action& action, Need need = Optional)
      : key(name),
        required(need == Required),
        action_(&action),
        call_([](const void* erased, json::Value value) { (*static_cast<const Action*>(erased))(value); }) {}
  // A key that is read elsewhere.
  Field(std::string_view name, Need need = Optional) : key(name), required(need == Required) {}

  void read(json::Value value) const {
    if (call_ != nullptr) call_(action_, value);
  }

  std::string_view key;
  bool required;

 private:
  const void* action_ = nullptr;
  void (*call_)(const void*, json::Value) = nullptr;
};

// Reads the objects of one JSON file so that an error in one field does not hide those in the others.
class FieldReader {
 public:
  // Paths in the file are relative to `folder`.
  FieldReader(Path folder, graph::Problems& problems) : folder_(std::move(folder)), problems_(problems) {}

  // Runs `action`, and reports its Error, at `value` unless it has a place in this file. False if there was one.
  template <typename Action>
  bool attempt(json::Value value, const Subject& subject, const Action& action) {
    try {
      action();
      return true;
    } catch (const Error& error) {
      report(value, subject, error);
      return false;
    }
  }

  // Reads each member by its field, and reports unknown and missing keys. False if anything was reported.
  bool read(json::Value object, const Subject& subject, std::initializer_list<Field> fields);

  // The file that a string names. It joins files_read().
  Path file(json::Value value);
  void note_file(Path path) { files_read_.push_back(std::move(path)); }
  const std::vector<Path>& files_read() const { return files_read_; }
  graph::Problems& problems() const { return problems_; }

 private:
  void report(json::Value value, const Subject& subject, const Error& error);

  Path folder_;
  graph::Problems& problems_;
  std::vector<Path> files_read_;
};

// What `read` gives for each element.
template <typename Read>
auto read_list(json::Value list, Read read) {
  std::vector<std::invoke_result_t<Read, json::Value>> items;
  items.reserve(list.elements().size());
  for (const json::Value item : list.elements()) items.push_back(std::invoke(read, item));
  return items;
}

inline std::string read_string(json::Value value) { return std::string(value.as_string()); }

// A string that can be a name in an .om.
std::string_view read_name(json::Value value);
// Fails unless `root` is an object whose `key` is 1. `what` is the kind of file, as in "a graph description".
void require_version(json::Value root, std::string_view key, std::string_view what);

}  // namespace omc::description
