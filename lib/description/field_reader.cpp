#include "description/field_reader.h"

#include <algorithm>

#include "graph/names.h"
#include "support/text.h"

namespace omc::description {
namespace {

std::string in_words(const Subject& subject) {
  if (subject.kind.empty()) return "";
  return fmt::format("{}{} {}: ", subject.within != nullptr ? in_words(*subject.within) : "", subject.kind,
                     subject.name.empty() ? std::to_string(subject.position) : quote(subject.name));
}

[[noreturn]] void refuse_key(json::Value member, std::initializer_list<Field> fields) {
  std::vector<std::string_view> keys;
  for (const Field& field : fields) keys.push_back(field.key);
  fail("unknown key {}{}", quote(member.key()), did_you_mean(member.key(), keys));
}

}  // namespace

Subject subject_of(std::string_view kind, json::Value object, size_t position, const Subject* within) {
  const std::optional<json::Value> name = object.kind() == json::Kind::Object ? object.find("name") : std::nullopt;
  return {kind, name && name->kind() == json::Kind::String ? name->as_string() : "", position, within};
}

bool FieldReader::read(json::Value object, const Subject& subject, std::initializer_list<Field> fields) {
  const size_t before = problems_.count();
  if (!attempt(object, subject, [&] { object.members(); })) return false;
  for (const json::Value member : object.members()) {
    const std::string_view key = member.key();
    const Field* field = std::find_if(fields.begin(), fields.end(), [&](const Field& f) { return f.key == key; });
    attempt(member, subject, [&] {
      if (field != fields.end()) return field->read(member);
      if (key != "comment" && key != "$schema") refuse_key(member, fields);
    });
  }
  for (const Field& field : fields) {
    if (field.required) attempt(object, subject, [&] { object.at(field.key); });
  }
  return problems_.count() == before;
}

Path FieldReader::file(json::Value value) {
  const std::string_view text = value.as_string();
  if (text.empty() || text.find('\0') != std::string_view::npos) value.fail_expecting("the path of a file");
  return files_read_.emplace_back(folder_ / text);
}

void FieldReader::report(json::Value value, const Subject& subject, const Error& error) {
  // Each message costs a pass over the file to find its line, so reading stops. The Error passes every attempt().
  if (problems_.flooded()) {
    std::vector<std::string> messages = problems_.diagnostics().take_errors();
    if (messages.empty()) throw error;
    messages.push_back(problems_.file() + ": there are more errors; mend these first");
    throw Error(std::move(messages));
  }
  const std::string& file = problems_.file();
  for (const std::string_view message : error.messages()) {
    const size_t end = message.starts_with(file + ":") ? message.find(": ", file.size()) : std::string_view::npos;
    const bool placed = end != std::string_view::npos;
    problems_.add_placed(fmt::format("{}: {}{}", placed ? message.substr(0, end) : value.place(), in_words(subject),
                                     placed ? message.substr(end + 2) : message));
  }
}

std::string_view read_name(json::Value value) {
  const std::string_view name = value.as_string();
  if (const auto fault = graph::name_fault(name)) value.fail("the name " + *fault);
  return name;
}

void require_version(json::Value root, std::string_view key, std::string_view what) {
  if (root.kind() != json::Kind::Object) root.fail_expecting(fmt::format("{}, which is an object", what));
  const std::optional<json::Value> version = root.find(key);
  if (!version) root.fail(fmt::format("this is not {}, which has \"{}\": 1", what, key));
  if (!version->is_number() || version->as_double() != 1) version->fail_expecting("1, the version that this omc reads");
}

}  // namespace omc::description
