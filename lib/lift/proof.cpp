// Shares no reasoning with lifting: it follows no edge and knows no blocks. Costs O(ports x log ports).
#include "lift/proof.h"

#include <algorithm>
#include <map>

#include "analysis/actors.h"
#include "analysis/ordering.h"
#include "analysis/owners.h"
#include "lift/side_effects.h"
#include "lift/understood.h"
#include "om/payloads.h"
#include "om/task_fields.h"
#include "support/bytes.h"
#include "support/text.h"

namespace omc::lift {
namespace {

using analysis::ByteRange;
using analysis::Owners;
using analysis::Touches;
using om::OpId;
using om::TaskType;

// What a byte holds: part of one port of one op.
struct Content {
  uint32_t op = UINT32_MAX;  // counted without Send and Recv ops
  uint32_t port = 0;         // outputs, then workspaces
  uint64_t start = 0;
};

struct Step {
  std::string_view op;
  std::string task;   // what is launched
  std::string reads;  // what it finds
};

struct Trace {
  std::vector<Step> steps;  // per actor, in order of op, and then NetOutput's
  // Per stream that has them, the cache tasks and the kernels with L2 tables, in order.
  std::vector<std::string> cache_work;
  std::string hazard;
};

template <typename... Numbers>
void put(std::string& bytes, Numbers... numbers) {
  (append_number(bytes, static_cast<uint64_t>(numbers)), ...);
}

class Tracer {
 public:
  explicit Tracer(const om::Model& model) : model_(model), flow_(analysis::find_actors(model)) {
    uint32_t next = 0;
    for (const om::Op& op : model.ops) number_.push_back(is_event_op(op) ? next : next++);
    trace_.steps.resize(flow_.actors.size() + 1);
  }

  Trace run() && {
    for (const OpId id : model_.ops.ids()) {
      const om::Op& op = model_.ops[id];
      if (op.parent || op.kind() != om::OpKind::Input) continue;
      for (uint32_t port = 0; port < op.outputs.size(); ++port) write(id, port, bytes_of(op.outputs[port]));
    }
    const analysis::Ordering order(model_);
    for (const om::TaskId id : order.run_order()) follow(id);
    if (const OpId sink = om::net_output(model_)) {
      trace_.steps.back().op = model_.ops[sink].name;
      for (const om::Input& input : model_.ops[sink].inputs) read(input, trace_.steps.back().reads);
    }
    for (auto& [stream, work] : cache_work_) trace_.cache_work.push_back(std::move(work));
    std::sort(trace_.cache_work.begin(), trace_.cache_work.end());
    return std::move(trace_);
  }

 private:
  static ByteRange bytes_of(const om::Output& output) {
    return ByteRange::at(output.offset, analysis::data_bytes(output.desc));
  }

  void read(ByteRange bytes, std::string& into) const {
    memory_.visit(bytes, [&](const Content& found, ByteRange part) {
      put(into, found.op, found.port, found.op == UINT32_MAX ? 0 : part.begin - found.start, part.size());
    });
  }

  void read(const om::Input& input, std::string& into) const {
    if (input.is_const) put(into, input.offset, input.desc.data_offset);
    if (input.source && !input.is_const) read(ByteRange::at(input.offset, analysis::data_bytes(model_, input)), into);
  }

  void read_address(uint64_t address, uint64_t size, std::string& into) const {
    if (address - model_.base_addr < model_.memory_size) {
      read(ByteRange::at(address - model_.base_addr, size), into);
    } else {
      put(into, address - model_.weight_addr < model_.weight_size ? address - model_.weight_addr : address);
    }
  }

  void write(OpId op, size_t port, ByteRange bytes) {
    for (const auto& [id, dropped] : invalidating_) {
      if (dropped.overlaps(bytes)) put(trace_.hazard, number_[op], port);
    }
    memory_.claim(bytes, {number_[op], static_cast<uint32_t>(port), bytes.begin});
  }

  void follow(om::TaskId id) {
    const om::Task& task = model_.tasks[id];
    if (task.type == TaskType::Cmo) {
      const om::CacheHint hint = om::cache_hint(task);
      const om::HeldRange range = om::held_ranges(task)[0];
      put(cache_work_[task.stream], hint.action, hint.id, range.length);
      read_address(range.address, range.length, cache_work_[task.stream]);
      if (hint.action == om::CacheAction::Invalidate) {
        invalidating_.emplace(std::pair(task.stream, hint.id),
                              ByteRange::at(range.address - model_.base_addr, range.length));
      }
    } else if (task.type == TaskType::Barrier) {
      cache_work_[task.stream] += task.rest;
      for (const uint32_t awaited : om::awaited_invalidations(task)) invalidating_.erase({task.stream, awaited});
    }
    if (!flow_.actor_of[id]) return;
    const analysis::Actor& whole = flow_.actors[flow_.actor_of[id]];
    Step& step = trace_.steps[flow_.actor_of[id].index()];
    step.op = model_.ops[task.op].name;
    put(step.task, task.type, task.copy ? task.copy->count : 0);
    if (task.kernel) {
      put(step.task, task.kernel->kernel_type, task.kernel->block_dim, task.kernel->args.size());
      step.task += task.kernel->name + task.kernel->args_format;
    }
    if (task.copy) read_address(task.copy->src, task.copy->count, step.reads);
    if (flow_.members_of(id).empty()) act(whole);
    for (const analysis::Actor& member : flow_.members_of(id)) act(member);
    for (const uint64_t word : unexplained_words(model_, task)) read_address(word, 1, step.reads);
    for (const om::HeldRange& range : om::held_ranges(task)) read_address(range.address, 1, step.reads);
    if (!om::l2_table(task).empty()) put(cache_work_[task.stream], number_[task.op]);
  }

  void act(const analysis::Actor& actor) {
    const om::Op& op = model_.ops[actor.op];
    Step& step = trace_.steps[flow_.id_of(actor).index()];
    step.op = op.name;
    const Touches touches(model_, actor);
    uint32_t instance = 0;
    for (const om::Input& input : op.inputs) {
      if (input.source && touches.reads_input(instance++)) read(input, step.reads);
    }
    const auto* cleared = find_attr<std::vector<int64_t>>(op.attrs, "atomic_output_index");
    for (uint32_t port = 0; port < op.outputs.size(); ++port) {
      if (cleared != nullptr && std::count(cleared->begin(), cleared->end(), port) > 0) {
        read(bytes_of(op.outputs[port]), step.reads);
      }
      if (touches.output(port) == Touches::Mode::Write) write(actor.op, port, bytes_of(op.outputs[port]));
    }
    for (uint32_t slot = 0; slot < op.workspaces.size(); ++slot) {
      const ByteRange bytes = ByteRange::at(op.workspaces[slot].offset, op.workspaces[slot].size);
      if (touches.workspace(slot) == Touches::Mode::Write) write(actor.op, op.outputs.size() + slot, bytes);
    }
  }

  const om::Model& model_;
  const analysis::Dataflow flow_;
  IdVector<OpId, uint32_t> number_;
  Owners<Content> memory_;
  std::multimap<std::pair<om::StreamId, uint32_t>, ByteRange> invalidating_;
  std::map<om::StreamId, std::string> cache_work_;
  Trace trace_;
};

}  // namespace

std::string first_difference(const om::Model& before, const om::Model& after) {
  const Trace old_run = Tracer(before).run();
  const Trace new_run = Tracer(after).run();
  if (old_run.steps.size() != new_run.steps.size()) return "the number of kernels differs";
  for (size_t at = 0; at < old_run.steps.size(); ++at) {
    const Step& was = old_run.steps[at];
    const Step& is = new_run.steps[at];
    if (was.op != is.op || was.task != is.task) return fmt::format("op {} has another task", quote(was.op));
    if (was.reads != is.reads) return fmt::format("op {} reads other data", quote(was.op));
  }
  if (old_run.cache_work != new_run.cache_work) {
    return "the cache tasks, or the kernels that share the L2 buffer, differ in order, stream or data";
  }
  if (!new_run.hazard.empty() && new_run.hazard != old_run.hazard) {
    return "a tensor is written while a cache task may still be invalidating its bytes";
  }
  return {};
}

}  // namespace omc::lift
