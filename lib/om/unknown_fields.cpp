// The .proto files say which fields the format defines: those that they declare, and those that they reserve.
#include "om/unknown_fields.h"

#include <google/protobuf/unknown_field_set.h>

#include <map>
#include <string>
#include <utility>

#include "om_graph.pb.h"
#include "om_task.pb.h"

namespace omc::om {
namespace {

using google::protobuf::Descriptor;

constexpr int kPrivateDef = 34;  // of TaskDef: bytes that only the engine that made the task understands

bool defines(const Descriptor& message, int number) {
  return message.FindFieldByNumber(number) != nullptr || message.IsReservedNumber(number);
}

// Recurses only as deep as om_task.proto nests its messages.
std::optional<UnknownField> first_opaque(const Descriptor& message, const std::string& encoded) {
  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(encoded)) return UnknownField{message.name()};
  for (int at = 0; at < fields.field_count(); ++at) {
    const google::protobuf::UnknownField& field = fields.field(at);
    if (!defines(message, field.number())) return UnknownField{message.name(), field.number()};
    if (field.type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) continue;
    if (&message == pb::TaskDef::descriptor() && field.number() == kPrivateDef && !field.length_delimited().empty()) {
      return UnknownField{message.name(), kPrivateDef};
    }
    const auto* declared = message.FindFieldByNumber(field.number());
    if (declared == nullptr || declared->message_type() == nullptr) continue;
    if (auto found = first_opaque(*declared->message_type(), field.length_delimited())) return found;
  }
  return std::nullopt;
}

class Tally {
 public:
  void add(const Descriptor& message, const std::string& encoded) {
    if (encoded.empty() || !fields_.ParseFromString(encoded)) return;
    for (int at = 0; at < fields_.field_count(); ++at) {
      const int number = fields_.field(at).number();
      if (defines(message, number)) continue;
      UnknownField& field =
          found.try_emplace({message.name(), number}, UnknownField{message.name(), number}).first->second;
      google::protobuf::UnknownFieldSet alone;
      alone.AddField(fields_.field(at));
      std::string bytes;
      alone.SerializeToString(&bytes);
      field.encoded += bytes;
      ++field.count;
    }
  }

  std::map<std::pair<std::string_view, int>, UnknownField> found;

 private:
  google::protobuf::UnknownFieldSet fields_;
};

}  // namespace

std::vector<UnknownField> unknown_fields(const Model& model) {
  Tally tally;
  tally.add(*pb::ModelDef::descriptor(), model.rest);
  tally.add(*pb::ModelTaskDef::descriptor(), model.task_list_rest);
  for (const GraphInfo& graph : model.graphs) tally.add(*pb::GraphDef::descriptor(), graph.rest);
  for (const Op& op : model.ops) {
    tally.add(*pb::OpDef::descriptor(), op.rest);
    for (const Input& input : op.inputs) tally.add(*pb::TensorDescriptor::descriptor(), input.desc.rest.value_or(""));
    for (const Output& output : op.outputs)
      tally.add(*pb::TensorDescriptor::descriptor(), output.desc.rest.value_or(""));
  }
  for (const Task& task : model.tasks) tally.add(*pb::TaskDef::descriptor(), task.rest);
  std::vector<UnknownField> found;
  found.reserve(tally.found.size());
  for (auto& entry : tally.found) found.push_back(std::move(entry.second));
  return found;
}

std::optional<UnknownField> opaque_field(const Task& task) {
  return first_opaque(*pb::TaskDef::descriptor(), task.rest);
}

}  // namespace omc::om
