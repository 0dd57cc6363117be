#include "om/unknown_fields.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

namespace omc::om {
namespace {

// A message, and the runs of field numbers that it defines.
struct Known {
  std::string_view message;
  std::vector<std::pair<int, int>> runs;
  std::vector<std::pair<int, const Known*>> children;

  bool defines(int number) const {
    return std::any_of(runs.begin(), runs.end(), [&](auto run) { return run.first <= number && number <= run.second; });
  }
};

const Known kContext{"KernelContext", {{1, 8}, {10, 10}}};
const Known kArgsInfo{"ArgsInfo", {{1, 4}}};
const Known kKernel{"KernelDef", {{1, 2}, {10, 22}}, {{1, &kContext}, {20, &kArgsInfo}}};
const Known kKernelWithHandle{"KernelDefWithHandle", {{1, 2}, {10, 20}}, {{1, &kContext}, {18, &kArgsInfo}}};
const Known kKernelEx{"KernelExDef", {{1, 1}, {4, 4}, {12, 17}}};
const Known kEvent{"EventExDef", {{1, 2}}};
const Known kCopy{"MemcpyAsyncDef", {{1, 7}}};
const Known kCmo{"CmoTaskDef", {{1, 12}}};
const Known kBarrierInfo{"CmoBarrierTaskDef.Info", {{1, 2}}};
const Known kBarrier{"CmoBarrierTaskDef", {{1, 2}}, {{2, &kBarrierInfo}}};
const Known kTask{"TaskDef",
                  {{1, 2}, {10, 13}, {20, 21}, {25, 26}, {28, 28}, {30, 53}},
                  {{20, &kKernel},
                   {21, &kKernelEx},
                   {26, &kEvent},
                   {31, &kCopy},
                   {40, &kKernelWithHandle},
                   {44, &kCmo},
                   {45, &kBarrier}}};
constexpr int kPrivateDef = 34;

// Recurses only as deep as the tables above.
std::optional<UnknownField> first_opaque(const Known& known, const std::string& encoded) {
  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(encoded)) return UnknownField{known.message};
  for (int at = 0; at < fields.field_count(); ++at) {
    const google::protobuf::UnknownField& field = fields.field(at);
    if (!known.defines(field.number())) return UnknownField{known.message, field.number()};
    if (field.type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) continue;
    if (&known == &kTask && field.number() == kPrivateDef && !field.length_delimited().empty()) {
      return UnknownField{known.message, kPrivateDef};
    }
    for (const auto& [number, child] : known.children) {
      if (number != field.number()) continue;
      if (auto found = first_opaque(*child, field.length_delimited())) return found;
    }
  }
  return std::nullopt;
}

class Tally {
 public:
  void add(const Known& known, const std::string& encoded) {
    if (encoded.empty() || !fields_.ParseFromString(encoded)) return;
    for (int at = 0; at < fields_.field_count(); ++at) {
      const int number = fields_.field(at).number();
      if (known.defines(number)) continue;
      UnknownField& field =
          found.try_emplace({known.message, number}, UnknownField{known.message, number}).first->second;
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
  const Known graph_def{"GraphDef", {{1, 1}, {4, 6}, {11, 12}}};
  const Known op_def{"OpDef", {{1, 2}, {5, 5}, {10, 11}, {20, 35}}};
  const Known descriptor{"TensorDescriptor", {{1, 6}, {9, 21}}};
  Tally tally;
  tally.add({"ModelDef", {{1, 3}, {7, 7}, {11, 12}}}, model.rest);
  tally.add({"ModelTaskDef", {{1, 1}, {9, 18}}}, model.task_list_rest);
  for (const GraphInfo& graph : model.graphs) tally.add(graph_def, graph.rest);
  for (const Op& op : model.ops) {
    tally.add(op_def, op.rest);
    for (const Input& input : op.inputs) tally.add(descriptor, input.desc.rest);
    for (const Output& output : op.outputs) tally.add(descriptor, output.desc.rest);
  }
  for (const Task& task : model.tasks) tally.add(kTask, task.rest);
  std::vector<UnknownField> found;
  found.reserve(tally.found.size());
  for (auto& entry : tally.found) found.push_back(std::move(entry.second));
  return found;
}

std::optional<UnknownField> opaque_field(const Task& task) { return first_opaque(kTask, task.rest); }

}  // namespace omc::om
