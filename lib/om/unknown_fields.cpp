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
};

class Tally {
 public:
  void add(const Known& known, const std::string& encoded) {
    if (encoded.empty() || !fields_.ParseFromString(encoded)) return;
    for (int at = 0; at < fields_.field_count(); ++at) {
      const int number = fields_.field(at).number();
      const auto holds = [&](std::pair<int, int> run) { return run.first <= number && number <= run.second; };
      if (std::none_of(known.runs.begin(), known.runs.end(), holds)) ++counts[{known.message, number}];
    }
  }

  std::map<std::pair<std::string_view, int>, size_t> counts;

 private:
  google::protobuf::UnknownFieldSet fields_;
};

}  // namespace

std::vector<UnknownField> unknown_fields(const Model& model) {
  const Known graph_def{"GraphDef", {{1, 1}, {4, 6}, {11, 12}}};
  const Known op_def{"OpDef", {{1, 2}, {5, 5}, {10, 11}, {20, 35}}};
  const Known descriptor{"TensorDescriptor", {{1, 6}, {9, 21}}};
  const Known task_def{"TaskDef", {{1, 2}, {10, 13}, {20, 21}, {25, 26}, {28, 28}, {30, 53}}};
  Tally tally;
  tally.add({"ModelDef", {{1, 3}, {7, 7}, {11, 12}}}, model.rest);
  tally.add({"ModelTaskDef", {{1, 1}, {9, 18}}}, model.task_list_rest);
  for (const GraphInfo& graph : model.graphs) tally.add(graph_def, graph.rest);
  for (const Op& op : model.ops) {
    tally.add(op_def, op.rest);
    for (const Input& input : op.inputs) tally.add(descriptor, input.desc.rest);
    for (const Output& output : op.outputs) tally.add(descriptor, output.desc.rest);
  }
  for (const Task& task : model.tasks) tally.add(task_def, task.rest);
  std::vector<UnknownField> found;
  for (const auto& [field, count] : tally.counts) found.push_back({field.first, field.second, count});
  return found;
}

}  // namespace omc::om
