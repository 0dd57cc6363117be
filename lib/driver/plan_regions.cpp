// Regions are planned from the inside out. Once the branches of a choice have their plans, the launch that stands for
// it gets the time of the slowest, and its arena the memory of the largest. Each region is planned once, so the time is
// linear in the gears. If the whole breaks a cap, all are planned again with half as many parallel streams.
//
// Weakness: every region gives up the same parallelism, although it might be enough if a few did.
#include "driver/plan_regions.h"

#include <algorithm>

#include "driver/caps.h"
#include "driver/join_plans.h"
#include "driver/kept_regions.h"
#include "memory/blocks.h"
#include "om/kinds.h"
#include "schedule/modelled_time.h"
#include "support/text.h"

namespace omc::driver {
namespace {

using om::queue_entries;
using om::TaskType;
using program::EntryKind;
using program::LaunchId;
using program::Region;
using program::RegionId;

constexpr uint32_t kRecord = queue_entries(TaskType::EventRecord);
constexpr uint32_t kWait = queue_entries(TaskType::EventWait);
constexpr uint32_t kStart = queue_entries(TaskType::StreamActive);

// Without the entry that ends the list.
uint64_t entries_on_last_stream(const program::Program& program, const RegionPlan& planned) {
  uint64_t entries = 0;
  for (const program::Entry& entry : planned.plan.tasks.entries) {
    if (entry.stream != planned.last_stream() || entry.kind == EntryKind::End) continue;
    entries += entry.kind == EntryKind::Launch   ? program.launches[entry.launch].queue_entries
               : entry.kind == EntryKind::Record ? kRecord
                                                 : kWait;
  }
  return entries;
}

// What is in memory beside the arena while a choice runs, whatever the plan.
uint64_t bytes_beside(const program::Program& program, LaunchId choice) {
  uint64_t bytes = 0;
  for (const program::Buffer& buffer : program.buffers) {
    const bool is_used = std::ranges::count(buffer.uses, choice, &program::Use::launch) > 0;
    const bool is_brief = buffer.kind == program::BufferKind::Temporary || buffer.kind == program::BufferKind::Retained;
    if (is_used || !is_brief) bytes += memory::aligned_size(buffer);
  }
  return bytes;
}

class RegionPlanner {
 public:
  RegionPlanner(const program::Draft& draft, const Soc& soc, const PlanOptions& options)
      : draft_(draft),
        soc_(soc),
        options_(options),
        caps_(soc, options),
        regions_(program::split_into_regions(draft)),
        kept_(split_kept_plan(options.kept, regions_)),
        plans_(regions_.size()) {
    options_.kept = {};
  }

  program::Plan run() && {
    plan_region(RegionId(0), options_.max_memory);
    program::Plan whole = join_plans(draft_.program, regions_, plans_);
    require_cap(whole.tasks.streams.size(), caps_.streams, "stream", options_.max_streams, "--max_streams");
    require_cap(whole.tasks.event_num, caps_.events, "event", options_.max_events, "--max_events");
    return whole;
  }

 private:
  void plan_region(RegionId id, std::optional<uint64_t> max_memory) {
    Region& region = regions_[id];
    for (const Region::Inner& inner : region.choices) plan_choice(region.program, inner, max_memory);
    PlanOptions options = options_;
    options.max_memory = max_memory;
    options.kept = std::move(kept_[id]);
    plans_[id].plan = plan(region.program, soc_, options);
  }

  void plan_choice(program::Program& outer, const Region::Inner& inner, std::optional<uint64_t> max_memory) {
    if (max_memory) *max_memory -= std::min(*max_memory, bytes_beside(outer, inner.launch));
    program::Launch& launch = outer.launches[inner.launch];
    timing::Time longest = 0;
    for (size_t at = 0; at < inner.branches.size(); ++at) {
      const RegionId id = inner.branches[at];
      try {
        plan_region(id, max_memory);
      } catch (const Error& error) {
        const std::string& title = inner.choice->branches[at].title;
        if (!max_memory) throw error.within(title);
        throw error.within(fmt::format("{}, for which the tensors around it leave {} bytes of --max_memory={}", title,
                                       *max_memory, *options_.max_memory));
      }
      const program::Program& branch = regions_[id].program;
      const program::Plan& planned = plans_[id].plan;
      const schedule::Problem problem(branch, timing::Machine(soc_, options_.overheads));
      longest = std::max(longest, schedule::modelled_time(problem, planned.tasks));
      outer.buffers[inner.arena].size = std::max(outer.buffers[inner.arena].size, planned.memory.size);
      for (const program::Launch& one : branch.launches) {
        launch.cores.bandwidth = std::max(launch.cores.bandwidth, one.cores.bandwidth);
        launch.cores.cube = std::max(launch.cores.cube, one.cores.cube);
        launch.cores.vector = std::max(launch.cores.vector, one.cores.vector);
      }
    }
    launch.cost += longest;
    share_outer_stream(inner, launch);
  }

  // A branch that ends on the stream of its choice saves a stream and an event pair. But no jump leaves its stream, so
  // all that a choice puts there must fit in one queue, with the wait and the record of a split around it.
  void share_outer_stream(const Region::Inner& inner, program::Launch& launch) {
    const auto entries_for = [&](RegionId id, bool shares) {
      const uint64_t starts = kStart * plans_[id].plan.tasks.streams.size();
      return shares ? starts - kStart + entries_on_last_stream(regions_[id].program, plans_[id]) : starts + kWait;
    };
    const uint64_t room = std::min(caps_.queue, soc_.family.queue_entries);
    uint64_t used = kWait + kRecord + launch.queue_entries;
    for (const RegionId id : inner.branches) used += entries_for(id, false);
    for (const RegionId id : inner.branches) {
      RegionPlan& planned = plans_[id];
      const uint64_t shared = used - entries_for(id, false) + entries_for(id, true);
      const bool is_plain = planned.plan.tasks.streams[planned.last_stream()] == om::StreamInfo();
      planned.ends_on_outer_stream = is_plain && shared <= std::max(room, used);
      if (planned.ends_on_outer_stream) used = shared;
    }
    if (used > room) {
      fail("the labels and jumps around {} take {} entries of one stream's queue, which is capped at {}; {}",
           inner.choice->branches[0].title, used, room,
           options_.max_tasks_per_stream == room ? "raise --max_tasks_per_stream" : "use fewer gears or branches");
    }
    launch.queue_entries = used - kWait - kRecord;
  }

  void require_cap(uint64_t need, uint32_t cap, std::string_view noun, std::optional<uint32_t> asked,
                   std::string_view flag) const {
    if (need <= cap) return;
    fail("with its gears and branches the model needs {}, even with one parallel stream in each, and {}",
         count_of(need, noun), cap_text(cap, asked, flag, soc_));
  }

  const program::Draft& draft_;
  const Soc& soc_;
  PlanOptions options_;  // common to all regions
  const Caps caps_;
  program::Regions regions_;
  IdVector<RegionId, KeptPlan> kept_;
  RegionPlans plans_;
};

}  // namespace

program::Plan plan_regions(const program::Draft& draft, const Soc& soc, const PlanOptions& options) {
  if (draft.choices.empty()) return plan(draft.program, soc, options);
  for (PlanOptions tried = options;; tried.parallel_streams /= 2) {
    try {
      return RegionPlanner(draft, soc, tried).run();
    } catch (const Error&) {
      if (tried.parallel_streams == 1) throw;
    }
  }
}

}  // namespace omc::driver
