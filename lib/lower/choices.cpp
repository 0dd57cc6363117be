// The tasks of an If, in order. The launches that hold them are in brackets.
//
//   [copy the condition to a cell; switch to "else" or "then"; label "then"]  the first branch
//   [go to "end"; label "else"]                                               the second branch
//   [label "end"]
//
// A switch cannot read the caller's buffer, which is why it gets a copy. Each branch leaves its results in the bytes of
// the choice's outputs, so the merge op needs no task.
#include "lower/choices.h"

#include <algorithm>

#include "graph/branches.h"
#include "lower/interface.h"
#include "lower/selection.h"
#include "om/gears.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::lower {
namespace {

using om::OpId;
using om::TaskType;
using program::LaunchId;
using Labels = std::vector<uint32_t>;

constexpr uint64_t kCellBytes = 4;
constexpr int64_t kSchedulerMemory = 64;
constexpr size_t kMostDimsInAcl = 128;  // ACL_MAX_DIM_CNT

// On these chips a switch can read only the task scheduler's own memory, which the loader then allocates for the cell.
bool needs_scheduler_memory(const Soc& soc) { return soc.name.starts_with("Ascend310P") || soc.name == "Ascend610"; }

class ChoiceWriter {
 public:
  ChoiceWriter(Context& context, graph::NodeId id)
      : context_(context),
        ops_(context.ops),
        id_(id),
        node_(context.graph.nodes[id]),
        gears_(node_.branch ? nullptr : context.graph.gears.get()),
        name_(gears_ != nullptr ? "ascend_mbatch_shape" : ops_.name_for(node_)),
        branch_labels_(node_.branches.size()) {}

  void run(const std::function<void(graph::BranchId)>& add_branch) && {
    const size_t position = context_.draft.choices.size();
    context_.draft.choices.emplace_back();
    program::Choice choice;
    add_switches();
    const uint32_t end = new_label();
    for (size_t branch = 0; branch < node_.branches.size(); ++branch) {
      if (branch > 0) add_label_task(TaskType::StreamLabelGoto, om::op_type::kGoto, name_of(branch - 1) + "_done", end);
      set_labels(name_of(branch), branch_labels_[branch]);
      // The plan says which streams it starts.
      const OpId starter = ops_.add_op(name_of(branch) + "_start", om::op_type::kStreamActive);
      choice.branches.push_back({title_of(branch), add_steering_launch(), starter});
      if (branch == 0) connect_first_launch();
      context_.launches.enter(node_.branches[branch]);
      add_branch(node_.branches[branch]);
      add_results(branch);
    }
    context_.launches.enter(node_.branch);
    set_labels(name_ + "/end", {end});
    choice.end = add_steering_launch();
    for (const graph::TensorId output : node_.outputs) context_.launches.write(output);
    context_.launches.finish_whole(id_);
    add_merge();
    if (gears_ != nullptr) describe_gears();
    context_.draft.choices[position] = std::move(choice);
  }

 private:
  std::string name_of(size_t branch) const {
    return gears_ != nullptr ? fmt::format("gear{}", branch) : name_ + "/" + graph::branch_name(node_.op, branch);
  }

  std::string title_of(size_t branch) const {
    if (gears_ != nullptr) return om::gear_name(*gears_, branch);
    return fmt::format("node {}: '{}'", quote(node_.name), graph::branch_name(node_.op, branch));
  }

  uint32_t new_label() {
    uint32_t& count = context_.draft.model.label_num;
    if (count == limits::kLabels) fail("the model needs more than the runtime's {} labels", limits::kLabels);
    return count++;
  }

  OpId add_task(TaskType type, std::string_view op_type, const std::string& name) {
    tasks_.push_back({.type = type, .op = ops_.add_op(name, op_type)});
    return tasks_.back().op;
  }

  void add_label_task(TaskType type, std::string_view op_type, const std::string& name, uint32_t label) {
    ops_[add_task(type, op_type, name)].labels = {label};
  }

  // Only the last one is ever jumped to, so a run does not pass the others.
  void set_labels(const std::string& name, const Labels& labels) {
    for (const uint32_t label : labels) {
      const std::string unique = label == labels.back() ? name : fmt::format("{}_unused{}", name, label);
      add_label_task(TaskType::LabelSet, om::op_type::kLabelSet, unique, label);
    }
  }

  void add_switches() {
    const Selection selection = selection_of(context_.graph, node_);
    std::vector<Labels> switch_labels(selection.size());
    cell_ = context_.draft.program.buffers.add({.size = padded_size(kCellBytes, context_.soc)});
    for (size_t at = 0; at < selection.size(); ++at) {
      const std::string name = at == 0 ? name_ + "/switch" : fmt::format("{}/switch{}", name_, at);
      set_labels(name + "_entry", switch_labels[at]);
      const OpId copy = add_cell_copy(name + "_index", selection[at]);
      if (at == 0) {
        for (const graph::NodeId earlier : node_.after) ops_[copy].control_inputs.push_back(ops_.op_of(earlier));
      }
      const OpId op = add_task(TaskType::StreamLabelSwitchByIndex, om::op_type::kSwitch, name);
      ops_[op].inputs.push_back({copy, 0, ops_[copy].outputs[0].desc});
      context_.draft.bindings.push_back({op, program::PortKind::Input, 0, cell_});
      mark_cell(op, "_input_memory_type");
      for (const Jump jump : selection[at].jumps) {
        const uint32_t label = new_label();
        ops_[op].labels.push_back(label);
        (jump.to_switch ? switch_labels : branch_labels_)[jump.target].push_back(label);
      }
    }
  }

  // A single byte is copied over zeros, which come from the unused start of the weights.
  OpId add_cell_copy(const std::string& name, const Switch& reader) {
    const OpId op = ops_.add_op(name, om::op_type::kCopy);
    ops_.add_input(op, node_.inputs[0]);
    const uint64_t size = context_.draft.program.buffers[cell_].size;
    ops_[op].outputs.push_back({{.name = ops_[op].name, .type = {DType::Int32, {1}}, .size = size}});
    context_.draft.bindings.push_back({op, program::PortKind::Output, 0, cell_});
    mark_cell(op, "_output_memory_type");
    const auto add_copy = [&](uint64_t offset, uint64_t count) {
      cost_us_ += ops_[op].launches.emplace_back(next_copy_info(ops_[op], count, context_.soc)).cost_us;
      tasks_.push_back({.type = TaskType::MemcpyAsync, .op = op, .copy = om::CopyTask{.src = offset, .count = count}});
    };
    if (reader.bytes < kCellBytes) add_copy(0, kCellBytes);
    add_copy(reader.offset, reader.bytes);
    return op;
  }

  void mark_cell(OpId op, const char* attr) {
    if (needs_scheduler_memory(context_.soc)) ops_[op].attrs.push_back({attr, std::vector{kSchedulerMemory}});
  }

  // Holds the tasks that have been added since the last one. It stands between two branches, which makes the draft's
  // Program one in which the branches run one after the other. See program::Choice.
  LaunchId add_steering_launch() {
    const LaunchId added = context_.launches.add_tasks(std::exchange(tasks_, {}),
                                                       {.core = Core::None, .cost_us = std::exchange(cost_us_, 0)});
    const LaunchId previous = std::exchange(last_steering_, added);
    if (!previous) return added;
    context_.launches.follow(previous, om::Reason::Control);
    for (size_t at = previous.index() + 1; at < added.index(); ++at) {
      context_.draft.program.launches[LaunchId(at)].dependencies.push_back({previous, om::Reason::Control});
      context_.launches.follow(LaunchId(at), om::Reason::Control);
    }
    return added;
  }

  void connect_first_launch() {
    context_.launches.read(node_.inputs[0]);
    context_.launches.use(cell_);
    context_.launches.follow_after(id_);
    context_.launches.follow_readers(id_);
    context_.launches.follow_previous_choice(node_.branch);
  }

  // A result that could not be given the output's bytes is copied there.
  void add_results(size_t branch) {
    for (size_t at = 0; at < node_.outputs.size(); ++at) {
      const graph::TensorId tensor = graph::results_of(node_, branch)[at];
      const Place& output = context_.storage.places[node_.outputs[at]];
      Result result{context_.storage.places[tensor], ops_.source_of(tensor)};
      if (result.place.bytes > 0 && (result.place.buffer != output.buffer || result.place.offset != output.offset)) {
        result.place = {.buffer = output.buffer, .bytes = result.place.bytes};
        result.place.padded = padded_size(result.place.bytes, context_.soc);
        result = add_result_copy(context_, fmt::format("{}_result{}", name_of(branch), at), tensor, result.place);
      } else {
        // Nothing in the branch need read a result that is an outer tensor, but the choice must wait for it.
        awaited_.push_back(tensor);
      }
      results_.push_back(result);
    }
  }

  void add_merge() {
    for (const graph::TensorId tensor : awaited_) context_.launches.follow_writers(tensor);
    const OpId op = ops_.op_of(id_) = ops_.add_merge(node_);
    for (const Labels& labels : branch_labels_) ops_[op].labels.push_back(labels.back());
    for (size_t at = 0; at < results_.size(); ++at) {
      const auto& [place, source] = results_[at];
      ops_.add_input(op, node_.inputs[1 + at], place, source);
      const bool is_callers =
          place.buffer && context_.draft.program.buffers[place.buffer].kind == program::BufferKind::Output;
      if (is_callers) ops_[source.op].outputs[source.port].desc.zero_copy = true;
    }
    for (const graph::TensorId output : node_.outputs) ops_.source_of(output) = ops_.add_output(op, output);
  }

  // The caller names such a gear by all the dims of all inputs, in one array of a fixed size.
  void warn_of_too_many_dims(const om::Gears& gears) const {
    size_t dims = 0;
    for (const om::Gears::Input& input : gears.inputs) dims += input.dims.size();
    if (gears.kind != om::Gears::Kind::Dims || dims <= kMostDimsInAcl) return;
    context_.diagnostics.warn(
        "the inputs have {} dims in all, but aclmdlSetInputDynamicDims takes at most {}, so it cannot pick a gear of "
        "this file; use --dynamic_batch_size, or join some inputs into one",
        dims, kMostDimsInAcl);
  }

  void describe_gears() {
    om::Gears gears = *gears_;
    for (size_t gear = 0; gear < node_.branches.size(); ++gear) {
      std::vector<Shape>& shapes = gears.output_dims.emplace_back();
      for (const graph::TensorId result : graph::results_of(node_, gear))
        shapes.push_back(context_.graph.tensors[result].type.shape);
    }
    warn_of_too_many_dims(gears);
    context_.draft.model.gears = std::move(gears);
    ops_.add_op(name_ + "_case", om::op_type::kCase);
  }

  Context& context_;
  OpBuilder& ops_;
  const graph::NodeId id_;
  const graph::Node& node_;
  const om::Gears* gears_;  // null unless it picks the gear
  const std::string name_;  // the names of its ops start with it
  std::vector<Labels> branch_labels_;
  program::BufferId cell_;
  std::vector<om::Task> tasks_;  // these two are of the next steering launch
  double cost_us_ = 0;
  LaunchId last_steering_;
  std::vector<Result> results_;
  std::vector<graph::TensorId> awaited_;
};

}  // namespace

void add_choice(Context& context, graph::NodeId id, const std::function<void(graph::BranchId)>& add_branch) {
  ChoiceWriter(context, id).run(add_branch);
}

}  // namespace omc::lower
