// The same ops run before and after, so what each of them finds is written down as bytes, and those must be equal.
#include "lift/proof.h"

#include <algorithm>
#include <map>

#include "analysis/actors.h"
#include "analysis/ordering.h"
#include "lift/paper_memory.h"
#include "lift/side_effects.h"
#include "lift/understood.h"
#include "om/payloads.h"
#include "om/task_fields.h"
#include "support/bytes.h"
#include "support/text.h"

namespace omc::lift {
namespace {

using analysis::ByteRange;
using om::OpId;
using om::TaskType;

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
  explicit Tracer(const om::Model& model) : model_(model), flow_(analysis::find_actors(model)), memory_(model) {
    uint32_t next = 0;
    for (const om::Op& op : model.ops) number_.push_back(is_event_op(op) ? next : next++);
    trace_.steps.resize(flow_.actors.size() + 1);
  }

  Trace run() && {
    const analysis::Ordering order(model_);
    for (const om::TaskId id : order.run_order()) follow(id);
    if (const OpId sink = om::net_output(model_)) {
      std::vector<Pieces> outputs;
      for (const om::Input& input : model_.ops[sink].inputs) outputs.push_back(memory_.read(input));
      note_reads(model_.ops[sink], outputs, trace_.steps.back());
    }
    for (auto& [stream, work] : cache_work_) trace_.cache_work.push_back(std::move(work));
    std::sort(trace_.cache_work.begin(), trace_.cache_work.end());
    return std::move(trace_);
  }

 private:
  void note(const Pieces& pieces, std::string& into) const {
    for (const Piece& piece : pieces) {
      put(into, piece.writer ? number_[piece.writer] : UINT32_MAX, piece.port, piece.is_constant, piece.offset,
          piece.size);
    }
  }

  void note_reads(const om::Op& op, const std::vector<Pieces>& reads, Step& step) const {
    step.op = op.name;
    for (const Pieces& pieces : reads) note(pieces, step.reads);
    // The file has the place of a constant twice. The pieces have the descriptor's, and this is the other.
    for (const om::Input& input : op.inputs) {
      if (input.is_const) put(step.reads, input.offset);
    }
  }

  void follow(om::TaskId id) {
    const om::Task& task = model_.tasks[id];
    if (task.type == TaskType::Cmo) {
      const om::CacheHint hint = om::cache_hint(task);
      const om::HeldRange range = om::held_ranges(task)[0];
      put(cache_work_[task.stream], hint.action, hint.id, range.length);
      note(memory_.read_address(range.address, range.length), cache_work_[task.stream]);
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
    if (task.copy) note(memory_.read_address(task.copy->src, task.copy->count), step.reads);
    if (flow_.members_of(id).empty()) act(whole);
    for (const analysis::Actor& member : flow_.members_of(id)) act(member);
    for (const uint64_t word : unexplained_words(model_, task)) note(memory_.read_address(word, 1), step.reads);
    for (const om::HeldRange& range : om::held_ranges(task)) note(memory_.read_address(range.address, 1), step.reads);
    if (!om::l2_table(task).empty()) put(cache_work_[task.stream], number_[task.op]);
  }

  void act(const analysis::Actor& actor) {
    const PaperMemory::Touched touched = memory_.run(actor);
    note_reads(model_.ops[actor.op], touched.reads, trace_.steps[flow_.id_of(actor).index()]);
    for (const auto& [id, dropped] : invalidating_) {
      for (size_t at = 0; at < touched.writes.size(); ++at) {
        if (dropped.overlaps(touched.writes[at])) put(trace_.hazard, number_[actor.op], at);
      }
    }
  }

  const om::Model& model_;
  const analysis::Dataflow flow_;
  PaperMemory memory_;
  IdVector<OpId, uint32_t> number_;  // counted without Send and Recv ops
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
