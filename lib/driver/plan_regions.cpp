// Regions are planned from the inside out. Once the branches of a choice have their plans, the launch that stands for
// it gets the time of the slowest, and its arena the memory of the largest. Each region is planned once, so the time is
// linear in the gears. If the whole breaks a cap, all are planned again with half as many parallel streams.
//
// A file is to take about the memory of its largest gear. A smaller gear can take more than that, because parallel
// streams are often worth more to it. So the largest is planned first, and the others try to stay within its arena.
//
// Weakness: every region gives up the same parallelism, although it might be enough if a few did.
#include "driver/plan_regions.h"

#include <algorithm>
#include <numeric>

#include "driver/join_plans.h"
#include "driver/kept_regions.h"
#include "driver/planner.h"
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

// The arena may grow by a share of its size for a smaller gear, which would otherwise lose time over a few bytes.
constexpr uint64_t kArenaToSlack = 32;

constexpr double kToleratedSlowdown = 0.03;  // of a kept plan

// An error that fewer parallel streams cannot mend, because plan() has tried that already.
struct FinalError : Error {
  explicit FinalError(const Error& error) : Error(error) {}
};

std::optional<program::Plan> try_plan(const program::Program& program, const Soc& soc, const PlanOptions& options) try {
  return plan(program, soc, options);
} catch (const Error&) {
  return std::nullopt;
}

// A kept plan drifts from the best one as edits add up. Returns a warning once a quick fresh plan is clearly faster.
std::optional<std::string> slowness_of(const program::Plan& kept, const program::Program& program, const Soc& soc,
                                       PlanOptions options) {
  options.kept = {};
  options.effort = schedule::Effort::Fast;
  const std::optional<program::Plan> fresh = try_plan(program, soc, options);
  if (!fresh) return std::nullopt;  // a quick search may miss a cap that the kept plan meets
  const schedule::Problem problem(program, timing::Machine(soc, options.overheads));
  const double kept_us = timing::to_us(modelled_time(problem, kept.tasks));
  const double fresh_us = timing::to_us(modelled_time(problem, fresh->tasks));
  if (kept_us <= fresh_us * (1 + kToleratedSlowdown)) return std::nullopt;
  return fmt::format(
      "the kept schedule is {:.1f}% slower than a fresh one at --effort=fast ({:.1f} us against {:.1f} us, modelled); "
      "compile once without --keep_schedule, and keep that result",
      (kept_us / fresh_us - 1) * 100, kept_us, fresh_us);
}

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
        plans_(regions_.size()),
        titles_(regions_.size()) {
    options_.kept = {};
  }

  program::Plan run(Diagnostics& diagnostics) {
    plan_region(RegionId(0), {options_.max_memory});
    program::Plan whole = join_plans(draft_.program, regions_, plans_);
    require_cap(whole.tasks.streams.size(), caps_.streams, "stream", options_.max_streams, "--max_streams");
    require_cap(whole.tasks.event_num, caps_.events, "event", options_.max_events, "--max_events");
    warn_of_slow_kept_plan(diagnostics);
    return whole;
  }

 private:
  struct Room {
    std::optional<uint64_t> cap;   // what --max_memory leaves
    std::optional<uint64_t> wish;  // it is given up if no plan meets it
  };

  PlanOptions options_for(RegionId id, std::optional<uint64_t> max_memory) const {
    PlanOptions options = options_;
    options.max_memory = max_memory;
    options.kept = kept_[id];
    return options;
  }

  void plan_region(RegionId id, Room room) {
    Region& region = regions_[id];
    for (const Region::Inner& inner : region.choices) plan_choice(id, inner, room.cap);
    RegionPlan& planned = plans_[id];
    const bool has_wish = room.wish && room.wish < room.cap.value_or(UINT64_MAX);
    if (auto lean = has_wish ? try_plan(region.program, soc_, options_for(id, room.wish)) : std::nullopt) {
      planned = {std::move(*lean), room.wish};
    } else {
      planned = {plan_or_fail(region, options_for(id, room.cap)), room.cap};
    }
    if (id != RegionId(0) && kept_[id].empty()) drop_streams_that_do_not_pay(id);
  }

  program::Plan plan_or_fail(const Region& region, const PlanOptions& options) const try {
    return plan(region.program, soc_, options);
  } catch (const Error& error) {
    if (region.choices.empty()) throw FinalError(error);
    throw;
  }

  // plan() takes every stream to be running already, but a branch must start each that it adds.
  void drop_streams_that_do_not_pay(RegionId id) {
    RegionPlan& planned = plans_[id];
    const schedule::Problem problem(regions_[id].program, timing::Machine(soc_, options_.overheads));
    const auto time_of = [&](const program::Plan& one) {
      return schedule::modelled_time(problem, one.tasks) + problem.machine.event * (std::ssize(one.tasks.streams) - 1);
    };
    if (options_.parallel_streams == 1 || time_of(planned.plan) <= one_stream_bound(problem)) return;
    PlanOptions serial = options_for(id, planned.max_memory);
    serial.parallel_streams = 1;
    std::optional<program::Plan> other = try_plan(regions_[id].program, soc_, serial);
    if (other && time_of(*other) < time_of(planned.plan)) planned.plan = std::move(*other);
  }

  // The bytes of all its buffers. Of the branches of a choice, the largest counts.
  uint64_t bulk_of(RegionId id) const {
    uint64_t bytes = 0;
    for (const program::Buffer& buffer : regions_[id].program.buffers) bytes += buffer.size;
    for (const Region::Inner& inner : regions_[id].choices) {
      uint64_t largest = 0;
      for (const RegionId branch : inner.branches) largest = std::max(largest, bulk_of(branch));
      bytes += largest;
    }
    return bytes;
  }

  // Positions among the branches. This order also finds soonest that --max_memory is too small.
  std::vector<size_t> largest_first(const Region::Inner& inner) const {
    std::vector<uint64_t> bulks;
    for (const RegionId id : inner.branches) bulks.push_back(bulk_of(id));
    std::vector<size_t> order(bulks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t at) { return bulks[at]; });
    return order;
  }

  void plan_choice(RegionId around, const Region::Inner& inner, std::optional<uint64_t> cap) {
    program::Program& outer = regions_[around].program;
    const bool picks_gear = draft_.model.gears && around == RegionId(0);
    const std::string branches = picks_gear ? "the gears" : inner.choice->branches[0].title + " and the other branches";
    if (cap) {
      const uint64_t beside = bytes_beside(outer, inner.launch);
      if (beside > *cap) {
        fail(
            "no plan fits in memory: the inputs, outputs and other tensors around {} take {} bytes ({}), and "
            "--max_memory is {}",
            branches, beside, byte_size(beside), *options_.max_memory);
      }
      *cap -= beside;
    }
    program::Launch& launch = outer.launches[inner.launch];
    uint64_t& arena = outer.buffers[inner.arena].size;
    timing::Time longest = 0;
    Room room{cap};
    for (const size_t at : largest_first(inner)) {
      const RegionId id = inner.branches[at];
      plan_branch(id, inner.choice->branches[at].title, room);
      const program::Program& branch = regions_[id].program;
      const program::Plan& planned = plans_[id].plan;
      const schedule::Problem problem(branch, timing::Machine(soc_, options_.overheads));
      longest = std::max(longest, schedule::modelled_time(problem, planned.tasks));
      arena = std::max(arena, planned.memory.size);
      if (picks_gear && arena > room.wish.value_or(0)) room.wish = arena + arena / kArenaToSlack;
      for (const program::Launch& one : branch.launches) {
        launch.cores.bandwidth = std::max(launch.cores.bandwidth, one.cores.bandwidth);
        launch.cores.cube = std::max(launch.cores.cube, one.cores.cube);
        launch.cores.vector = std::max(launch.cores.vector, one.cores.vector);
      }
    }
    launch.cost += longest;
    share_outer_stream(inner, branches, launch);
  }

  void plan_branch(RegionId id, std::string title, Room room) {
    titles_[id] = title + ": ";
    if (room.cap)
      title += fmt::format(", for which the tensors around it leave {} bytes of --max_memory={}", *room.cap,
                           *options_.max_memory);
    try {
      plan_region(id, room);
    } catch (const FinalError& error) {
      throw FinalError(error.within(title));
    } catch (const Error& error) {
      throw error.within(title);
    }
  }

  // One warning is enough, since its advice is about the whole file.
  void warn_of_slow_kept_plan(Diagnostics& diagnostics) const {
    for (const RegionId id : regions_.ids()) {
      if (kept_[id].empty()) continue;
      const auto slowness =
          slowness_of(plans_[id].plan, regions_[id].program, soc_, options_for(id, plans_[id].max_memory));
      if (slowness) return diagnostics.warn("{}{}", titles_[id], *slowness);
    }
  }

  // A branch that ends on the stream of its choice saves a stream and an event pair. But no jump leaves its stream, so
  // all that a choice puts there must fit in one queue, with the wait and the record of a split around it.
  void share_outer_stream(const Region::Inner& inner, const std::string& branches, program::Launch& launch) {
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
      fail("the labels and jumps around {} take {} entries of one stream's queue, which is capped at {}; {}", branches,
           used, room,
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
  IdVector<RegionId, std::string> titles_;  // to put before a warning
};

}  // namespace

program::Plan plan_regions(const program::Draft& draft, const Soc& soc, PlanOptions options, Diagnostics& diagnostics) {
  if (draft.choices.empty()) {
    program::Plan planned = plan(draft.program, soc, options);
    if (options.kept.empty()) return planned;
    if (const auto slowness = slowness_of(planned, draft.program, soc, std::move(options)))
      diagnostics.warn("{}", *slowness);
    return planned;
  }
  for (;; options.parallel_streams /= 2) {
    try {
      return RegionPlanner(draft, soc, options).run(diagnostics);
    } catch (const FinalError&) {
      throw;
    } catch (const Error&) {
      if (options.parallel_streams <= 1) throw;
    }
  }
}

}  // namespace omc::driver
