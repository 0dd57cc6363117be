// The rules that the loader and the runtime have for labels, switches and activations.
#include <map>
#include <unordered_set>

#include "analysis/cells.h"
#include "analysis/names.h"
#include "om/subgraphs.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

using om::TaskType;

std::string_view op_type_for(TaskType type) {
  switch (type) {
    case TaskType::LabelSet: return om::op_type::kLabelSet;
    case TaskType::StreamLabelGoto: return om::op_type::kGoto;
    case TaskType::StreamLabelSwitchByIndex: return om::op_type::kSwitch;
    default: return om::op_type::kStreamActive;
  }
}

class LabelCheck {
 public:
  LabelCheck(const om::Model& model, const Dataflow& flow, Findings& findings)
      : model_(model), flow_(flow), findings_(findings) {}

  void run() {
    if (model_.label_num > limits::kLabels) {
      reject({}, "label_num is {}, but the runtime allows {}", model_.label_num, limits::kLabels);
    }
    for (const OpId id : model_.ops.ids()) check_op(id);
    for (const TaskId id : model_.tasks.ids()) check_task(id);
    for (const auto& [label, use] : uses_) check_label(label, use);
  }

 private:
  struct Use {
    size_t ops = 0;  // of type LabelSet
    std::vector<TaskId> marks;
    std::vector<TaskId> entries;  // a switch for each time that it lists the label, and the first goto
    bool has_goto = false;
  };

  template <typename... Args>
  void reject(const std::vector<TaskId>& tasks, fmt::format_string<Args...> format, Args&&... args) {
    findings_.add_text(Check::Loader, fmt::format(format, std::forward<Args>(args)...), "", tasks);
  }

  std::string name(TaskId task) const { return describe(model_, flow_, task); }

  void check_op(OpId id) {
    const om::Op& op = model_.ops[id];
    if (!op.parent && !op_ids_.insert(op.id).second)
      reject({}, "op {} has the id {} of another op", quote(op.name), op.id);
    if (op.type == om::op_type::kLabelSet && !op.labels.empty()) ++uses_[op.labels[0]].ops;
    for (const StreamId stream : op.started_streams) {
      if (stream.index() < model_.stream_num) continue;
      reject({}, "op {} starts stream {}, but stream_num is {}", quote(op.name), stream.index(), model_.stream_num);
    }
  }

  void check_task(TaskId id) {
    const om::Task& task = model_.tasks[id];
    if (!task.op) return;
    const om::Op& op = model_.ops[task.op];
    if (op.type == om::op_type::kNetOutput && op.graph != 0) {
      reject({id}, "{} names the NetOutput of a subgraph, which the loader forgets", name(id));
    }
    if (!is_control(task.type)) return;
    if (op.type != op_type_for(task.type))
      return reject({id}, "{} needs an op of type {}", name(id), op_type_for(task.type));
    if (task.type == TaskType::StreamActive) {
      if (++starts_[task.op] > op.started_streams.size()) reject({id}, "{} has no stream in its op's list", name(id));
    } else if (op.labels.empty()) {
      reject({id}, "{} has no label", name(id));
    } else if (task.type == TaskType::LabelSet) {
      uses_[op.labels[0]].marks.push_back(id);
    } else if (task.type == TaskType::StreamLabelGoto) {
      if (Use& use = uses_[op.labels[0]]; !std::exchange(use.has_goto, true)) use.entries.push_back(id);
    } else {
      for (const uint32_t label : op.labels) uses_[label].entries.push_back(id);
      check_cell(id, op);
    }
  }

  // A subgraph's Data op only stands for a tensor outside. Gives none if omc cannot follow the subgraphs.
  OutputRef writer_of(OutputRef cell) {
    if (model_.ops[cell.op].graph == 0 || model_.ops[cell.op].type != om::op_type::kData) return cell;
    try {
      if (!std::exchange(has_merged_, true)) merged_ = om::with_merges(model_);
    } catch (const Error&) {
      return {};  // the verdict names that as unchecked
    }
    return merged_ ? source_of(*merged_, {cell.op, cell.port}) : OutputRef();
  }

  void check_cell(TaskId id, const om::Op& op) {
    const OutputRef cell = op.inputs.size() == 1 ? source_of(model_, op.inputs[0]) : OutputRef();
    if (!cell.op) return reject({id}, "{} needs exactly one input, its index", name(id));
    const bool in_scheduler = reads_scheduler_memory(op, 0);
    if (const OutputRef writer = writer_of(cell);
        writer.op && in_scheduler != is_in_scheduler_memory(model_.ops[writer.op], writer.port)) {
      reject({id}, "{} and the op that writes its index give that different memory types", name(id));
    }
    const ByteRange bytes = ByteRange::at(op.inputs[0].offset, sizeof(uint32_t));
    if (!in_scheduler && !op.inputs[0].is_const && bytes.end > model_.memory_size - model_.zero_copy_size) {
      reject({id}, "{} reads its index at {}, which is not below the zero-copy region; copy it there first", name(id),
             to_string(bytes));
    }
  }

  void check_label(uint32_t label, const Use& use) {
    const std::vector<TaskId>& tasks = use.entries.empty() ? use.marks : use.entries;
    if (label >= model_.label_num) reject(tasks, "label {} is used, but label_num is {}", label, model_.label_num);
    if (use.ops != 1 || use.marks.size() != 1) {
      reject(tasks, "label {} has {} and {}, and needs one of each", label, count_of(use.ops, "LabelSet op"),
             count_of(use.marks.size(), "LABEL_SET task"));
    }
    if (use.entries.empty()) reject(tasks, "no switch or goto names label {}, which the runtime demands", label);
    if (use.entries.size() > 1) {
      reject({use.entries[0], use.entries[1]}, "{} and {} both name label {}; only gotos may share one",
             name(use.entries[0]), name(use.entries[1]), label);
    }
  }

  const om::Model& model_;
  const Dataflow& flow_;
  Findings& findings_;
  bool has_merged_ = false;  // merged_ is made once, when it is first needed
  std::optional<om::Model> merged_;
  std::map<uint32_t, Use> uses_;
  std::map<OpId, size_t> starts_;
  std::unordered_set<int64_t> op_ids_;
};

}  // namespace

void check_labels(const om::Model& model, const Dataflow& flow, Findings& findings) {
  LabelCheck(model, flow, findings).run();
}

}  // namespace omc::verify
