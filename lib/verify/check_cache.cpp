// Follows a possible run, and keeps for every byte its last owner and the invalidation of it that ends last.
// Invariant, which check_memory() proves: a byte's owners follow one another, so an invalidation need only be held
// against the owner before it and the one after it. Costs O((buffers + invalidations) x log buffers). Weakness: a
// value's readers are scanned once per invalidation of it; limits::kDataflowEntries bounds that.
#include <algorithm>
#include <set>

#include "analysis/cache_tasks.h"
#include "analysis/names.h"
#include "analysis/owners.h"
#include "om/task_fields.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

using Reasons = std::set<std::string>;

class InvalidationCheck {
 public:
  InvalidationCheck(const Analysis& analysis, Findings& findings, Reasons& unchecked)
      : model_(analysis.model),
        order_(analysis.order),
        flow_(analysis.flow),
        findings_(findings),
        unchecked_(unchecked) {}

  void run(const std::vector<Invalidation>& invalidations) {
    IdVector<TaskId, const Invalidation*> started_by(model_.tasks.size());
    for (const Invalidation& invalidation : invalidations) started_by[invalidation.task] = &invalidation;
    IdVector<TaskId, std::vector<BufferId>> written_by(model_.tasks.size());
    for (const BufferId id : flow_.buffers.ids()) {
      if (flow_.buffers[id].kind == BufferKind::Input) owners_.claim(data_of(id), id);
      for (const ActorId writer : flow_.buffers[id].writers) written_by[flow_.task_of(writer)].push_back(id);
    }
    for (const TaskId task : order_.run_order()) {
      if (started_by[task] != nullptr) start(*started_by[task]);
      for (const BufferId id : written_by[task]) write(id, task);
    }
  }

 private:
  // Padding holds nothing that could be lost.
  ByteRange data_of(BufferId id) const {
    const Buffer& buffer = flow_.buffers[id];
    if (buffer.kind != BufferKind::Tensor && buffer.kind != BufferKind::Input) return buffer.bytes;
    const uint64_t data = data_bytes(model_.ops[buffer.op], buffer.port);
    return buffer.bytes.shared_with(ByteRange::at(buffer.bytes.begin, data));
  }

  void spend(size_t entries) {
    if ((entries_ += entries) <= limits::kDataflowEntries) return;
    fail("too many cache tasks name the same bytes to analyse: more than {} pairs", limits::kDataflowEntries);
  }

  bool ends_by(const Invalidation& first, const Invalidation& second) const {
    return !second.barrier || first.barrier == second.barrier ||
           (first.barrier && order_.before(first.barrier, second.barrier));
  }

  void start(const Invalidation& invalidation) {
    owners_.visit(invalidation.bytes, [&](BufferId owner, ByteRange part) {
      spend(1);
      if (owner) check_dead(invalidation, owner, part);
    });
    std::vector<ByteRange> outlasted;
    running_.visit(invalidation.bytes, [&](const Invalidation* other, ByteRange part) {
      spend(1);
      if (other == nullptr || ends_by(*other, invalidation)) {
        outlasted.push_back(part);
      } else if (!ends_by(invalidation, *other)) {
        unchecked_.insert("invalidations of the same bytes on several streams, whose barriers are in no order");
      }
    });
    for (const ByteRange part : outlasted) running_.claim(part, &invalidation);
  }

  void check_dead(const Invalidation& invalidation, BufferId id, ByteRange part) {
    const Buffer& buffer = flow_.buffers[id];
    if (buffer.holds_input) return report_live(invalidation, id, part, {}, "belongs to the caller");
    if (buffer.returned.overlaps(part)) return report_live(invalidation, id, part, {}, "is a graph output");
    spend(buffer.writers.size() + buffer.readers.size());
    for (const ActorId writer : buffer.writers) {
      if (order_.before(flow_.task_of(writer), invalidation.task)) continue;
      return report_live(invalidation, id, part, flow_.task_of(writer), "may still be written");
    }
    for (const Read& read : buffer.readers) {
      if (!read.bytes.overlaps(part) || order_.before(flow_.task_of(read.actor), invalidation.task)) continue;
      return report_live(invalidation, id, part, flow_.task_of(read.actor), "may still be read");
    }
  }

  void write(BufferId id, TaskId writer) {
    const ByteRange bytes = data_of(id);
    const BufferId zeros = flow_.buffers[id].cleared_by;
    running_.visit(bytes, [&](const Invalidation* invalidation, ByteRange part) {
      spend(1);
      if (invalidation == nullptr) return;
      if (invalidation->awaited_elsewhere) {
        unchecked_.insert("an invalidation whose barrier is on another stream");
      } else if (!invalidation->barrier || !order_.before(invalidation->barrier, writer)) {
        report_early(*invalidation, id, part, writer);
      } else if (zeros && !flow_.buffers[zeros].writers.empty() &&
                 order_.rank(flow_.task_of(flow_.buffers[zeros].writers.front())) < order_.rank(invalidation->task)) {
        report_live(*invalidation, zeros, part, writer, "holds the zeros needed");
      }
    });
    owners_.claim(bytes, id);
  }

  void report_live(const Invalidation& invalidation, BufferId id, ByteRange part, TaskId user, std::string_view why) {
    findings_.add(Check::Memory, [&] {
      Finding finding{.fix = "invalidate only bytes whose last use has ended, or remove the cache task",
                      .tasks = {invalidation.task},
                      .tensors = {name_of(model_, flow_.buffers[id])},
                      .bytes = part};
      finding.message = fmt::format("{} invalidates {}, where {} {}", describe(model_, flow_, invalidation.task),
                                    to_string(part), quote(finding.tensors[0]), why);
      if (user) finding.message += " by " + describe(model_, flow_, user);
      if (user) finding.tasks.push_back(user);
      return finding;
    });
  }

  void report_early(const Invalidation& invalidation, BufferId id, ByteRange part, TaskId writer) {
    findings_.add(Check::Memory, [&] {
      Finding finding{.fix = fmt::format("wait for it with a BARRIER on stream {} that ends before task {} starts",
                                         model_.tasks[invalidation.task].stream.index(), number_of(model_, writer)),
                      .tasks = {invalidation.task, writer},
                      .tensors = {name_of(model_, flow_.buffers[id])},
                      .bytes = part};
      finding.message =
          fmt::format("{} writes {} to {} while {} may still be invalidating them", describe(model_, flow_, writer),
                      quote(finding.tensors[0]), to_string(part), describe(model_, flow_, invalidation.task));
      return finding;
    });
  }

  const om::Model& model_;
  const Ordering& order_;
  const Dataflow& flow_;
  Findings& findings_;
  Reasons& unchecked_;
  Owners<BufferId> owners_;
  Owners<const Invalidation*> running_;
  size_t entries_ = 0;
};

void check_ranges(const Analysis& analysis, Findings& findings, Reasons& unchecked) {
  const om::Model& model = analysis.model;
  std::optional<bool> has_other_memory;
  for (const TaskId id : model.tasks.ids()) {
    const om::Task& task = model.tasks[id];
    if (task.type == om::TaskType::CmoAddr) unchecked.insert("CMO_ADDR tasks: omc does not read their ranges");
    if (task.type != om::TaskType::Cmo) continue;
    if (!is_plain_cache_task(task))
      unchecked.insert("CMO tasks with strides, or with an action that omc does not know");
    const om::HeldRange range = om::held_ranges(task)[0];
    const ByteRange bytes = ByteRange::at(range.address, range.length);
    if (memory_addresses(model).contains(bytes) || weight_addresses(model).contains(bytes)) continue;
    const auto is_external = [](const om::Op& op) { return op.kind() == om::OpKind::ExternalConstant; };
    if (!has_other_memory) has_other_memory = std::any_of(model.ops.begin(), model.ops.end(), is_external);
    if (*has_other_memory) {
      unchecked.insert("CMO tasks that may name external constants");
      continue;
    }
    findings.add_about(Check::Memory, model, analysis.flow, id,
                       fmt::format(" names {} at the address {:#x}, outside the model's memory or weights",
                                   count_of(range.length, "byte"), range.address),
                       "give it a range inside one of the two, or remove it");
  }
}

}  // namespace

void check_cache_tasks(const Analysis& analysis, Findings& findings) {
  Reasons unchecked;
  check_ranges(analysis, findings, unchecked);
  const std::vector<Invalidation> invalidations = find_invalidations(analysis.model);
  if (!invalidations.empty()) InvalidationCheck(analysis, findings, unchecked).run(invalidations);
  findings.verdict.unchecked.insert(findings.verdict.unchecked.end(), unchecked.begin(), unchecked.end());
}

}  // namespace omc::verify
