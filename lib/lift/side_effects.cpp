// Follows the old run and keeps the last writer of every byte, which tells whose address a cache task or a table
// holds. Costs O(tasks x log buffers). Weakness: a word of tiling data that looks like an address pins a tensor.
#include "lift/side_effects.h"

#include <algorithm>
#include <map>

#include "analysis/cache_tasks.h"
#include "analysis/owners.h"
#include "lift/understood.h"
#include "om/args_table.h"
#include "om/task_fields.h"
#include "support/bytes.h"
#include "support/text.h"

namespace omc::lift {
namespace {

using analysis::BufferId;
using analysis::BufferKind;
using analysis::ByteRange;
using analysis::Owners;
using analysis::Role;
using om::TaskId;
using om::TaskType;

constexpr uint64_t kPadding = 32;

class Finder {
 public:
  explicit Finder(const analysis::Analysis& analysis)
      : model_(analysis.model),
        order_(analysis.order),
        flow_(analysis.flow),
        memory_(analysis::memory_addresses(model_)),
        weights_(analysis::weight_addresses(model_)),
        made_by_(model_.ops.size()) {
    found_.fixed_lanes.resize(order_.lanes().size());
    found_.host.resize(model_.tasks.size());
    found_.targets.resize(model_.tasks.size());
    found_.buffers.resize(flow_.buffers.size());
  }

  SideEffects run() && {
    found_.layout_needed = unknown_model_part(model_);
    for (const analysis::Invalidation& invalidation : analysis::find_invalidations(model_)) {
      barrier_of_[invalidation.task] = invalidation.barrier;
    }
    for (const BufferId id : flow_.buffers.ids()) {
      const analysis::Buffer& buffer = flow_.buffers[id];
      made_by_[buffer.op].push_back(id);
      if (buffer.kind == BufferKind::Input) owners_.claim(buffer.bytes, id);
    }
    for (size_t lane = 0; lane < order_.lanes().size(); ++lane) glue_markers(lane);
    for (const om::OpId op : model_.ops.ids()) read_attrs(op);
    for (const TaskId task : order_.run_order()) follow(task);
    for (const auto& [cause, ops] : pins_) {
      found_.notes.push_back(fmt::format("tensors of {} stay where they are: {}", count_of(ops, "op"), cause));
    }
    return std::move(found_);
  }

 private:
  // Why the stream's order must stay; empty if it need not.
  std::string reason_to_fix(const analysis::Lane& lane) const {
    for (const TaskId id : lane.tasks) {
      const om::Task& task = model_.tasks[id];
      if (task.type == TaskType::Cmo || task.type == TaskType::Barrier) return "its cache tasks depend on it";
      if (!flow_.actor_of[id] || !task.foreign()) continue;
      if (!om::l2_table(task).empty()) return "its kernels hand tensors on through the L2 buffer";
      if (const std::string name = unknown_stream_attr(model_.ops[task.op]); !name.empty()) {
        return "omc does not know the attribute " + quote(name);
      }
    }
    return {};
  }

  // A marker goes with the kernel before it, so that a barrier frees bytes for the next one. From a prefetch or a wait
  // on, markers go with the next kernel.
  void glue_markers(size_t index) {
    const analysis::Lane& lane = order_.lanes()[index];
    const std::string reason = reason_to_fix(lane);
    found_.fixed_lanes[index] = !reason.empty();
    if (!reason.empty())
      found_.notes.push_back(fmt::format("stream {} keeps its order: {}", lane.stream.index(), reason));
    TaskId last;
    bool leads = true;
    std::vector<TaskId> leading;
    for (const TaskId id : lane.tasks) {
      const om::Task& task = model_.tasks[id];
      const Role role = analysis::role_of(task.type);
      leads |= role == Role::Wait || task.type == TaskType::FusionStart ||
               (task.type == TaskType::Cmo && om::cache_hint(task).action == om::CacheAction::Prefetch);
      if (flow_.actor_of[id]) {
        for (const TaskId marker : std::exchange(leading, {})) found_.host[marker] = id;
        last = id;
        leads = false;
      } else if (role == Role::Marker && reason.empty()) {
        found_.loose_fusion_marks = true;
      } else if (role == Role::Marker) {
        found_.host[id] = last;
        if (leads) leading.push_back(id);
      }
    }
    if (!last && !reason.empty()) fail("stream {} has cache tasks and no kernel", lane.stream.index());
  }

  void read_attrs(om::OpId id) {
    const om::Op& op = model_.ops[id];
    if (!op.foreign()) return;
    // The loader copies a KERNEL_EX task's description into its workspace once, when it loads the model.
    const auto actors = flow_.actors_of(id);
    const auto* reusable = find_attr<std::vector<bool>>(op.attrs, "workspace_reuse_flag");
    for (const BufferId made : made_by_[id]) {
      const analysis::Buffer& buffer = flow_.buffers[made];
      if (buffer.kind != BufferKind::Workspace) continue;
      found_.buffers[made].permanent =
          model_.tasks[actors[0].task].type == TaskType::KernelEx ||
          (reusable != nullptr && buffer.port < reusable->size() && !(*reusable)[buffer.port]);
    }
    const std::string unknown = unknown_memory_attr(op);
    if (unknown.empty()) return;
    ++pins_["omc does not know the attribute " + quote(unknown)];
    for (const BufferId made : made_by_[id]) found_.buffers[made].pinned = true;
    const auto pin = [&](om::OpId source, uint32_t port) {
      for (const BufferId held : flow_.buffers_of(source, port)) found_.buffers[held].pinned = true;
    };
    for (uint32_t port = 0; port < op.outputs.size(); ++port) pin(id, port);
    for (const om::Input& input : op.inputs) {
      if (input.source) pin(input.source, input.port);
    }
  }

  void follow(TaskId id) {
    const om::Task& task = model_.tasks[id];
    if (flow_.actor_of[id]) {
      for (const BufferId made : made_by_[task.op]) owners_.claim(flow_.buffers[made].bytes, made);
      pin_addressed(id);
      follow_held_ranges(id);
    } else if (task.type == TaskType::Cmo) {
      follow_held_ranges(id);
    }
  }

  void pin_addressed(TaskId id) {
    const om::Task& task = model_.tasks[id];
    bool pins = false;
    for (const uint64_t word : unexplained_words(model_, task)) {
      const ByteRange byte = ByteRange::at(word, 1);
      if (!memory_.overlaps(byte) && !weights_.overlaps(byte)) continue;
      const BufferId owner = memory_.overlaps(byte) ? owners_.at(word - memory_.begin) : BufferId();
      if (!owner) {
        found_.layout_needed = fmt::format("the task of op {} holds the address {:#x}, which omc cannot move",
                                           quote(model_.ops[task.op].name), word);
        continue;
      }
      found_.buffers[owner].pinned = pins = true;
      found_.buffers[owner].users.push_back(id);
    }
    if (pins) ++pins_["their addresses are in parts of a task that omc does not know"];
  }

  // Each range must be part of the weights, of one tensor or of one concat, so that it can move with them.
  void follow_held_ranges(TaskId id) {
    const om::Task& task = model_.tasks[id];
    const std::vector<om::HeldRange> ranges = om::held_ranges(task);
    for (uint32_t at = 0; at < ranges.size(); ++at) {
      const ByteRange bytes = ByteRange::at(ranges[at].address, std::max<uint64_t>(ranges[at].length, 1));
      if (weights_.contains(bytes)) {
        found_.targets[id].push_back({at});
      } else if (memory_.contains(bytes)) {
        found_.targets[id].push_back({at, use_tensor_at(id, ByteRange::at(bytes.begin - memory_.begin, bytes.size()))});
      } else if (task.type == TaskType::Cmo || memory_.overlaps(bytes) || weights_.overlaps(bytes)) {
        fail("task {} ({}) names an address outside the model", id.index(), name_of(task.type));
      }
    }
  }

  bool is_dead(const analysis::Buffer& buffer, TaskId now) const {
    const auto is_done = [&](const analysis::Read& read) { return order_.before(flow_.actors[read.actor].task, now); };
    return buffer.op != model_.tasks[now].op && buffer.returned.empty() &&
           std::all_of(buffer.readers.begin(), buffer.readers.end(), is_done);
  }

  BufferId use_tensor_at(TaskId id, ByteRange offsets) {
    const om::Task& task = model_.tasks[id];
    const TaskId user = task.kernel ? id : found_.host[id];
    const auto invalidation = barrier_of_.find(id);
    const BufferId owner = owners_.at(offsets.begin);
    // The entry could then just as well stand for the next owner of the bytes.
    if (owner && task.kernel && is_dead(flow_.buffers[owner], id)) {
      fail("the L2 table of op {} names a tensor that is no longer in use", quote(model_.ops[task.op].name));
    }
    owners_.visit(offsets, [&](BufferId part, ByteRange bytes) {
      if (!owner || !part || (part != owner && !(flow_.buffers[part].packed && flow_.buffers[owner].packed))) {
        // The padding of a concat's part is the start of the next, which need not be written yet.
        if (owner && flow_.buffers[owner].packed && task.kernel && offsets.end - bytes.begin <= kPadding) return;
        fail("task {} ({}) names bytes that are not those of one tensor", id.index(), name_of(task.type));
      }
      found_.buffers[part].users.push_back(user);
      if (invalidation == barrier_of_.end()) return;
      // It would discard what the next owner of the bytes writes, so they are free only after its barrier.
      found_.buffers[part].invalidators.push_back(user);
      if (const TaskId barrier = invalidation->second) {
        found_.buffers[part].users.push_back(found_.host[barrier]);
      } else {
        found_.buffers[part].retained = true;
      }
    });
    return owner;
  }

  const om::Model& model_;
  const analysis::Ordering& order_;
  const analysis::Dataflow& flow_;
  ByteRange memory_;
  ByteRange weights_;
  IdVector<om::OpId, std::vector<BufferId>> made_by_;
  Owners<BufferId> owners_;
  std::map<TaskId, TaskId> barrier_of_;  // for each invalidation
  std::map<std::string, size_t> pins_;   // how many ops, by cause
  SideEffects found_;
};

}  // namespace

SideEffects find_side_effects(const analysis::Analysis& analysis) { return Finder(analysis).run(); }

std::vector<uint64_t> unexplained_words(const om::Model& model, const om::Task& task) {
  std::vector<uint64_t> words;
  if (!task.foreign() || !om::has_args_table(task) || runs_on_ai_cpu(task)) return words;
  const std::string& args = task.kernel->args;
  const size_t rebuilt = std::min(args.size(), om::assemble_args(model, task).slots.size() * sizeof(uint64_t));
  for (const std::string& bytes : {om::held_ranges(task).empty() ? om::l2_table(task) : "", args.substr(rebuilt)}) {
    for (ByteReader reader(bytes, ""); reader.remaining() >= sizeof(uint64_t);)
      words.push_back(reader.number<uint64_t>());
  }
  return words;
}

}  // namespace omc::lift
