// Makes the Model of one path. An op belongs to it if its tasks run, or if it has none and an op of the path reads it.
// Nothing here looks at the other ops, so all the gears of a model together cost as much as the model.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "analysis/dataflow.h"
#include "analysis/gear_shapes.h"
#include "analysis/names.h"
#include "analysis/paths.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/sort_unique.h"
#include "support/text.h"

namespace omc::analysis {
namespace {

using om::TaskType;

om::Model header_of(const om::Model& whole) {
  om::Model model{whole.name,        whole.soc_version,    whole.stream_num,
                  whole.event_num,   whole.notify_num,     0,
                  whole.memory_size, whole.zero_copy_size, whole.weight_size,
                  whole.base_addr,   whole.weight_addr,    whole.output_names};
  if (!whole.graphs.empty()) model.graphs = {whole.graphs.front()};
  model.kernels = whole.kernels;
  model.weights = whole.weights;
  model.notes = whole.notes;
  model.origin = whole.origin;
  model.attrs = whole.attrs;
  model.defects = whole.defects;
  return model;
}

template <typename T>
void take_along(std::optional<uint32_t>& position, const std::vector<T>& from, std::vector<T>& into) {
  if (!position) return;
  into.push_back(from[*position]);
  position = static_cast<uint32_t>(into.size() - 1);
}

}  // namespace

class Paths::Projector {
 public:
  Projector(const Paths& paths, const TaskPath& path, const std::map<OpId, std::vector<OutputRef>>& more_reads)
      : paths_(paths),
        whole_(paths.flat_),
        path_(path),
        more_reads_(more_reads),
        out_{header_of(whole_), path.problems} {}

  Projection run() && {
    std::vector<OpId> roots = paths_.inputs_;
    for (const TaskPath::Step step : path_.steps) {
      const om::Task& task = whole_.tasks[step.task];
      if (task.type == TaskType::LabelSet) pass_label(whole_.ops[task.op].labels[0]);
      if (!task.op || role_of(task.type) != Role::Work || is_label_or_start(task.type)) continue;
      if (!whole_.ops[task.op].parent && ran_.insert(task.op.index()).second) roots.push_back(task.op);
    }
    // atc stores its subgraphs after the root, but numbers their ops in the order in which they run.
    std::ranges::sort(roots, {}, [&](OpId id) { return std::pair(whole_.ops[id].id, id); });
    for (const OpId root : roots) add_with_sources(root);
    add_with_sources(paths_.net_output_);
    renumber_edges();
    add_tasks();
    if (path_.gear) apply_gear(*whole_.gears, *path_.gear, out_.model, out_.problems);
    return std::move(out_);
  }

 private:
  template <typename... Args>
  void problem(const om::Op& op, fmt::format_string<Args...> format, Args&&... args) {
    out_.problems.push_back(fmt::format("op {}: {}", quote(op.name), fmt::format(format, std::forward<Args>(args)...)));
  }

  void spend() {
    if (++work_ > limits::kDataflowEntries) fail("a path has more than {} dependencies", limits::kDataflowEntries);
  }

  bool is_merge(OpId id) const { return whole_.ops[id].type == om::op_type::kMerge && !paths_.has_tasks(id); }
  bool is_skipped(OpId id) const { return paths_.has_tasks(id) && !ran_.contains(id.index()); }

  // Depth first, so that each op follows what it reads. Edges still name the ops of the whole model.
  void add_with_sources(OpId root) {
    struct Visit {
      OpId id;
      om::Op op;
      size_t next = 0;
    };
    std::vector<Visit> stack;
    const auto enter = [&](OpId id) {
      if (id && positions_.try_emplace(id.index()).second) stack.push_back({id, resolved(id)});
    };
    for (enter(root); !stack.empty();) {
      Visit& top = stack.back();
      const size_t at = top.next++;
      if (at < top.op.inputs.size()) {
        enter(top.op.inputs[at].source);
      } else if (at < top.op.inputs.size() + top.op.control_inputs.size()) {
        enter(top.op.control_inputs[at - top.op.inputs.size()]);
      } else {
        add(top.id, std::move(top.op));
        for (const OpId id : whole_.inner_ops(top.id)) add(id, whole_.ops[id]);
        stack.pop_back();
      }
    }
  }

  void add(OpId id, om::Op op) {
    op.graph = 0;
    take_along(op.tiling, whole_.tilings, out_.model.tilings);
    take_along(op.super_kernel, whole_.super_kernels, out_.model.super_kernels);
    take_along(op.member, whole_.members, out_.model.members);
    positions_[id.index()] = out_.model.ops.add(std::move(op));
  }

  om::Op resolved(OpId id) {
    om::Op op = whole_.ops[id];
    if (const auto more = more_reads_.find(id); more != more_reads_.end()) {
      for (const OutputRef port : more->second)
        op.inputs.push_back({port.op, port.port, {}, whole_.ops[port.op].outputs[port.port].offset});
    }
    for (size_t at = 0; at < op.inputs.size(); ++at) resolve(op, at);
    op.control_inputs = ops_behind(op.control_inputs);
    if (op.foreign()) move_cells_apart(op);
    return op;
  }

  // Makes the input name the producer in the branches that the path takes.
  void resolve(om::Op& reader, size_t at) {
    om::Input& input = reader.inputs[at];
    std::string merged_name;
    for (size_t depth = 0; input.source && is_merge(input.source); ++depth, spend()) {
      const om::Op& merge = whole_.ops[input.source];
      const om::Input* result = depth < whole_.ops.size() ? result_of(input.source, input.port) : nullptr;
      if (result == nullptr) return void(input.source = {});
      if (!merge.labels.empty()) {
        if (merged_name.empty()) merged_name = tensor_name(merge, input.port);
        fit_to_result(reader, at, *result);
      }
      input.source = result->source;
      input.port = result->port;
    }
    if (input.source && is_skipped(input.source) && !rebind_output(reader, input)) {
      problem(reader, "input {} comes from {}, which does not run", at, quote(whole_.ops[input.source].name));
      input.source = {};
    }
    if (!merged_name.empty() && input.source) merged_names_.emplace(OutputRef{input.source, input.port}, merged_name);
  }

  // The caller learns how much of an output a gear writes. A kernel would read on past the end.
  void fit_to_result(om::Op& reader, size_t at, const om::Input& result) {
    om::TensorDesc& desc = reader.inputs[at].desc;
    const uint64_t read = data_bytes(desc);
    const uint64_t written = data_bytes(result.desc);
    if (reader.type == om::op_type::kNetOutput && path_.gear && written <= read) {
      desc.type = result.desc.type;
    } else if (!reader.foreign() && reader.type != om::op_type::kSwitch && read != written) {
      problem(reader, "input {} has {} bytes, but the branch gives {}", at, read, written);
    }
  }

  // A run must pass one branch of a choice even if nothing reads the results.
  void pass_label(uint32_t label) {
    if (const auto merge = paths_.merges_.find(label); merge != paths_.merges_.end()) branches_of(merge->second);
  }

  const std::vector<uint32_t>& branches_of(OpId id) {
    const om::Op& merge = whole_.ops[id];
    const auto [entry, is_new] = taken_.try_emplace(id.index());
    std::vector<uint32_t>& taken = entry->second;
    if (!is_new) return taken;
    taken = paths_.branches_taken(merge, path_);
    if (taken.size() != 1) problem(merge, "the run passes {} of its branches, and must pass one", taken.size());
    return taken;
  }

  const om::Input* result_of(OpId id, uint32_t port) {
    const om::Op& merge = whole_.ops[id];
    const std::vector<uint32_t>& taken = branches_of(id);
    const size_t at = taken.empty() ? SIZE_MAX : taken.back() * merge.outputs.size() + port;
    if (at < merge.inputs.size() && merge.inputs[at].source) return &merge.inputs[at];
    if (!taken.empty()) problem(merge, "it has no input for output {} of branch {}", port, taken.back());
    return nullptr;
  }

  // A flat file of another tool has no merges: its NetOutput names one branch, and the others write the same bytes.
  // No other tensor may lie on an output in the zero-copy region, so there the offset tells the producer.
  bool rebind_output(const om::Op& reader, om::Input& input) const {
    if (reader.type != om::op_type::kNetOutput || input.offset + whole_.zero_copy_size < whole_.memory_size)
      return false;
    for (auto step = path_.steps.rbegin(); step != path_.steps.rend(); ++step) {
      const OpId id = whole_.tasks[step->task].op;
      if (!id || !ran_.contains(id.index())) continue;
      const std::vector<om::Output>& outputs = whole_.ops[id].outputs;
      const auto found = std::ranges::find(outputs, input.offset, &om::Output::offset);
      if (found == outputs.end()) continue;
      input.source = id;
      input.port = static_cast<uint32_t>(found - outputs.begin());
      input.desc.type = found->desc.type;
      return true;
    }
    return false;
  }

  // A control edge from an op without tasks stands for edges from the ops behind it, as far as those run.
  std::vector<OpId> ops_behind(std::vector<OpId> pending) {
    std::vector<OpId> found;
    std::unordered_set<uint32_t> seen;
    for (; !pending.empty(); spend()) {
      const OpId id = pending.back();
      pending.pop_back();
      if (!id || !seen.insert(id.index()).second) continue;
      if (paths_.has_tasks(id)) {
        if (!is_skipped(id)) found.push_back(id);
        continue;
      }
      const om::Op& op = whole_.ops[id];
      for (const om::Input& input : op.inputs) pending.push_back(input.source);
      pending.insert(pending.end(), op.control_inputs.begin(), op.control_inputs.end());
    }
    sort_unique(found);
    return found;
  }

  // Their offsets are only keys, and may equal those of ordinary tensors.
  void move_cells_apart(om::Op& op) const {
    for (uint32_t port = 0; port < op.outputs.size(); ++port) {
      if (is_in_scheduler_memory(op, port)) op.outputs[port].offset += whole_.memory_size;
    }
    for (om::Input& input : op.inputs) {
      if (input.source && is_in_scheduler_memory(whole_.ops[input.source], input.port))
        input.offset += whole_.memory_size;
    }
  }

  OpId position_of(OpId id) const {
    const auto found = positions_.find(id.index());
    return found == positions_.end() ? OpId() : found->second;
  }

  void renumber_edges() {
    for (om::Op& op : out_.model.ops) {
      op.parent = position_of(op.parent);
      for (om::Input& input : op.inputs) input.source = position_of(input.source);
      for (OpId& source : op.control_inputs) source = position_of(source);
    }
    // So that a result has the same name on every path.
    for (const auto& [port, name] : merged_names_) {
      om::Op& op = out_.model.ops[position_of(port.op)];
      const bool is_given = is_graph_input(op) || op.type == om::op_type::kConst;
      if (!is_given && port.port < op.outputs.size()) op.outputs[port.port].desc.name = name;
    }
  }

  void add_tasks() {
    const Jumps& jumps = paths_.jumps_;
    std::unordered_map<uint32_t, TaskId> starters;  // by lane
    for (const TaskPath::Step step : path_.steps) {
      if (whole_.tasks[step.task].type != TaskType::StreamActive) continue;
      if (const std::optional<uint32_t> lane = jumps.lane_started_by(step.task)) starters.emplace(*lane, step.task);
    }
    const auto add_start = [&](TaskType type, StreamId on, uint32_t lane) {
      const om::EventId started(jumps.lanes()[lane].stream.index());
      out_.model.tasks.add(
          {.type = type, .stream = on, .event = started, .reason = om::Reason::Control, .stored = starters.at(lane)});
    };
    for (const TaskPath::Step step : path_.steps) {
      const om::Task& task = whole_.tasks[step.task];
      const Jumps::Place place = jumps.place_of(step.task);
      if (place.position == 0 && starters.contains(place.lane)) add_start(TaskType::StartWait, task.stream, place.lane);
      if (!jumps.has_effect(step.task)) continue;
      if (task.type == TaskType::StreamActive) {
        add_start(TaskType::StartRecord, task.stream, jumps.lane_started_by(step.task).value_or(0));
        continue;
      }
      om::Task& added = out_.model.tasks.emplace_back(task);
      added.op = position_of(task.op);
      added.stored = step.task;
      if (added.kernel) take_along(added.kernel->tiling, whole_.tilings, out_.model.tilings);
    }
  }

  const Paths& paths_;
  const om::Model& whole_;
  const TaskPath& path_;
  const std::map<OpId, std::vector<OutputRef>>& more_reads_;
  Projection out_;
  std::unordered_set<uint32_t> ran_;                           // the ops whose tasks run
  std::unordered_map<uint32_t, OpId> positions_;               // in the new model; none while an op is being added
  std::unordered_map<uint32_t, std::vector<uint32_t>> taken_;  // the branches of each merge so far
  std::map<OutputRef, std::string> merged_names_;
  size_t work_ = 0;
};

Projection Paths::project(const TaskPath& path, const std::map<OpId, std::vector<OutputRef>>& more_reads) const {
  return Projector(*this, path, more_reads).run();
}

}  // namespace omc::analysis
