#include "description/launches_json.h"

#include <map>

#include "description/fields.h"
#include "support/text.h"

namespace omc::description {
namespace {

using json::Value;
using Positions = std::map<std::string_view, uint32_t>;  // of a node's launches, by name

void read_after(Value list, const Positions& names, graph::DeclaredLaunch& launch) {
  for (const Value item : list.elements()) {
    if (!names.contains(item.as_string())) {
      std::vector<std::string_view> known;
      for (const auto& entry : names) known.push_back(entry.first);
      item.fail(fmt::format("'after': this node has no launch named {}{}", quote(item.as_string()),
                            did_you_mean(item.as_string(), known)));
    }
    launch.after.push_back(names.at(item.as_string()));
  }
}

void read_reads(Value list, graph::DeclaredLaunch& launch) {
  for (const Value item : list.elements()) {
    const OwnPort port = read_own_port(item, "reads");
    (port.is_workspace ? launch.read_only_workspaces : launch.read_only_outputs).push_back(port.position);
  }
}

}  // namespace

std::vector<graph::DeclaredLaunch> read_launches(FieldReader& reader, Value list, const Subject& node) {
  if (list.elements().size() == 0) list.fail("expected at least one launch");
  Positions names;
  std::vector<Subject> subjects;
  for (const Value object : list.elements()) {
    const Subject& subject = subjects.emplace_back(subject_of("launch", object, subjects.size(), &node));
    if (!subject.name.empty()) names.emplace(subject.name, subject.position);
  }
  std::vector<graph::DeclaredLaunch> launches;
  for (const Value object : list.elements()) {
    const Subject& subject = subjects[launches.size()];
    graph::DeclaredLaunch& launch = launches.emplace_back();
    const auto call = [&](Value value) { read_call_field(reader, value, launch.call); };
    reader.read(object, subject,
                {{"name", [&](Value value) { launch.name = read_name(value); }},
                 {"kernel", call},
                 {"core", call},
                 {"block_dim", call},
                 {"cost_us", call},
                 {"cost_estimated", call},
                 {"memory_traffic", call},
                 {"collective", call},
                 {"args", call, Field::Required},
                 {"tiling", call},
                 {"ratio", call},
                 {"synchronises", call},
                 {"schedule_mode", call},
                 {"attached_stream", [&](Value value) { launch.attached_stream = value.as_string(); }},
                 {"after", [&](Value value) { read_after(value, names, launch); }},
                 {"reads", [&](Value value) { read_reads(value, launch); }}});
  }
  return launches;
}

void write_launches(json::Writer& writer, const std::vector<graph::DeclaredLaunch>& launches) {
  writer.begin_array(json::Layout::Lines);
  for (const graph::DeclaredLaunch& launch : launches) {
    writer.begin_object(json::Layout::Inline);
    if (!launch.name.empty()) writer.field("name", launch.name);
    write_call_fields(writer, launch.call);
    if (launch.attached_stream) writer.field("attached_stream", *launch.attached_stream);
    std::vector<std::string> after;
    for (const uint32_t before : launch.after) after.push_back(launches[before].name);
    if (!after.empty()) writer.field("after", after);
    std::vector<std::string> reads;
    for (const uint32_t at : launch.read_only_outputs) reads.push_back(fmt::format("o{}", at));
    for (const uint32_t at : launch.read_only_workspaces) reads.push_back(fmt::format("ws{}", at));
    if (!reads.empty()) writer.field("reads", reads);
    writer.end();
  }
  writer.end();
}

}  // namespace omc::description
