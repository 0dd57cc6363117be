#include "om/subgraphs.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "om/attr_names.h"
#include "om/wire.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::om {
namespace {

bool runs_one_subgraph(std::string_view type) {
  for (const std::string_view known :
       {"If", "_If", "StatelessIf", "Case", "StatelessCase", "PartitionedCall", "StatefulPartitionedCall"}) {
    if (type == known) return true;
  }
  return false;
}

// Which of its parent's ports a subgraph's port stands for.
std::optional<size_t> parent_port(const Attrs& attrs, size_t ports) {
  const auto index = static_cast<size_t>(attr_or<int64_t>(attrs, attr::kParentIndex, -1));
  return index < ports ? std::optional(index) : std::nullopt;
}

class Merger {
 public:
  explicit Merger(Model& model) : model_(model), ops_of_(model.graphs.size()) {
    for (uint32_t graph = 1; graph < model.graphs.size(); ++graph) unclaimed_.emplace(model.graphs[graph].name, graph);
    for (const OpId id : model.ops.ids()) {
      const Op& op = model.ops[id];
      if (op.graph >= ops_of_.size()) fail("op {} lies in a subgraph that the file lacks", quote(op.name));
      if (!op.parent) ops_of_[op.graph].push_back(id);
    }
  }

  // Parents come before their subgraphs, so that a parent's control edges reach nested ones too.
  void run() {
    std::vector<uint32_t> graphs{0};
    for (size_t next = 0; next < graphs.size() && !ops_of_.empty(); ++next) {
      for (const OpId id : ops_of_[graphs[next]]) {
        const std::vector<uint32_t> branches = claim_subgraphs(model_.ops[id]);
        if (!branches.empty()) merge(model_.ops[id], branches);
        graphs.insert(graphs.end(), branches.begin(), branches.end());
      }
    }
    if (graphs.size() < model_.graphs.size()) fail("some subgraphs belong to no op");
  }

 private:
  std::vector<uint32_t> claim_subgraphs(const Op& op) {
    std::vector<uint32_t> graphs;
    const auto def = parsed<pb::OpDef>(op.rest, "an op");
    for (const std::string& name : def.subgraph_name()) {
      if (name.empty()) continue;
      if (!runs_one_subgraph(op.type)) fail("op {} runs subgraphs as a {}", quote(op.name), printable(op.type));
      const auto found = unclaimed_.extract(name);
      if (!found) fail("op {} has no subgraph {} of its own", quote(op.name), quote(name));
      graphs.push_back(found.mapped());
    }
    return graphs;
  }

  void merge(Op& parent, const std::vector<uint32_t>& branches) {
    const std::vector<Input> given = std::exchange(parent.inputs, {});
    const std::vector<OpId> earlier = std::exchange(parent.control_inputs, {});
    parent.type = op_type::kMerge;
    if (branches.size() > 1) parent.labels = entry_labels(parent, branches);
    for (const uint32_t graph : branches) {
      const size_t first_result = parent.inputs.size();
      parent.inputs.resize(first_result + parent.outputs.size());
      for (const OpId id : ops_of_[graph]) {
        Op& op = model_.ops[id];
        if (op.type == op_type::kData) {
          hand_on(given, op);
        } else if (op.type == op_type::kNetOutput) {
          take_results(op, std::span(parent.inputs).subspan(first_result));
          parent.control_inputs.push_back(id);
        } else {
          op.control_inputs.insert(op.control_inputs.end(), earlier.begin(), earlier.end());
        }
      }
    }
    const auto is_connected = [](const Input& input) { return bool(input.source); };
    if (!std::all_of(parent.inputs.begin(), parent.inputs.end(), is_connected)) {
      fail("a subgraph of op {} does not give all its outputs", quote(parent.name));
    }
  }

  static void hand_on(const std::vector<Input>& given, Op& data) {
    const std::optional<size_t> port = parent_port(data.attrs, given.size());
    if (!port || data.outputs.size() != 1) fail("op {} stands for no input of its subgraph's op", quote(data.name));
    data.type = op_type::kMerge;
    data.inputs = {given[*port]};
  }

  static void take_results(Op& sink, std::span<Input> results) {
    for (const Input& input : sink.inputs) {
      if (const std::optional<size_t> port = parent_port(input.desc.attrs, results.size())) results[*port] = input;
    }
    sink.type = op_type::kMerge;
    sink.outputs.clear();
  }

  // The switch lies in the first subgraph, and each subgraph marks one label of its list.
  std::vector<uint32_t> entry_labels(const Op& parent, const std::vector<uint32_t>& branches) const {
    std::unordered_set<uint32_t> listed;
    for (const OpId id : ops_of_[branches.front()]) {
      if (const Op& op = model_.ops[id]; op.type == op_type::kSwitch) listed.insert(op.labels.begin(), op.labels.end());
    }
    std::vector<uint32_t> labels;
    for (const uint32_t graph : branches) {
      const auto entry = std::find_if(ops_of_[graph].begin(), ops_of_[graph].end(), [&](OpId id) {
        const Op& op = model_.ops[id];
        return op.type == op_type::kLabelSet && !op.labels.empty() && listed.contains(op.labels[0]);
      });
      if (entry == ops_of_[graph].end()) {
        fail("no switch of op {} leads to its subgraph {}", quote(parent.name), quote(model_.graphs[graph].name));
      }
      labels.push_back(model_.ops[*entry].labels[0]);
    }
    return labels;
  }

  Model& model_;
  std::vector<std::vector<OpId>> ops_of_;
  std::unordered_map<std::string, uint32_t> unclaimed_;
};

}  // namespace

Model with_merges(Model model) {
  Merger(model).run();
  return model;
}

}  // namespace omc::om
