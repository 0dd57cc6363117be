// Meets a memory cap in two ways, and takes the faster result.
//
// Throttling: each base schedule is held to the cap and then packed. That is linear in jobs, but counts bytes and not
// addresses, so a tight cap may be missed.
//
// Packing first: any order can be packed as if for one stream, and then made safe for several by edges between the
// blocks that share bytes. That meets every cap that the leanest order does, but only in a graph of moderate size can
// the blocks be spread so that the edges cost little.
#include "driver/memory_cap.h"

#include <algorithm>
#include <array>

#include "memory/bounded_order.h"
#include "memory/lean_order.h"
#include "memory/pack.h"
#include "memory/reuse.h"
#include "schedule/assign.h"
#include "support/error.h"
#include "support/log.h"

namespace omc::driver {
namespace {

using schedule::Effort;
using schedule::Order;
using schedule::Problem;
using schedule::Schedule;
using timing::Time;

constexpr int kPackingsPerBase = 3;
// How much of the room between the leanest plan and the cap an order may use up. The rest absorbs fragmentation.
constexpr std::array kShares{1.0, 0.0, 0.7, 0.4};
constexpr size_t kMostJobsForAllShares = 20'000;

struct Packed {
  Packed(const program::Program& program, Schedule to_pack, Effort effort, uint64_t ceiling)
      : schedule(std::move(to_pack)),
        blocks(program, schedule),
        offsets(pack(blocks, schedule, effort, ceiling)),
        top(blocks.top(offsets)) {}

  Schedule schedule;
  memory::Blocks blocks;
  memory::Offsets offsets;
  uint64_t top;
};

class CapSearch {
 public:
  CapSearch(const Tradeoff& tradeoff, uint64_t cap, Effort effort)
      : tradeoff_(tradeoff),
        program_(tradeoff.planner.program),
        problem_(tradeoff.problem),
        footprint_(tradeoff.footprint),
        effort_(effort),
        ceiling_(memory::ceiling_under(program_, cap)),
        lean_(program_, Schedule::serial(problem_, lean_order(problem_, footprint_, effort)), effort, 0) {}

  program::Plan run() && {
    const std::vector<Base> bases = tradeoff_.bases(lean_.schedule.order());
    for (const Base& base : bases) throttle_and_pack(base);
    // Half a percent is not worth another search.
    const bool is_good = best_time_ <= tradeoff_.fastest.time + tradeoff_.fastest.time / 200;
    if (!is_good && lean_.top <= ceiling_) pack_first(bases.front());
    if (best_time_ == INT64_MAX) return {{}, lay_out(program_, lean_.blocks, lean_.offsets)};
    return std::move(best_);
  }

 private:
  void consider(Streams streams, program::MemoryPlan memory) {
    if (streams.time >= best_time_ || !tradeoff_.planner.fits(streams)) return;
    best_ = {std::move(streams.tasks), std::move(memory)};
    best_time_ = streams.time;
  }

  void throttle_and_pack(const Base& base) {
    auto budget = static_cast<int64_t>(ceiling_);
    for (int packing = 1; packing <= kPackingsPerBase && base.peak <= budget; ++packing) {
      memory::Throttled throttled = throttle(problem_, footprint_, base.schedule, base.starts, base.order, budget);
      Streams streams = tradeoff_.planner.finish(problem_, std::move(throttled.schedule));
      if (streams.time >= best_time_) return;
      const Packed packed(program_, streams.schedule, std::min(effort_, Effort::Normal), ceiling_);
      if (packed.top <= ceiling_) return consider(std::move(streams), lay_out(program_, packed.blocks, packed.offsets));
      budget = throttled.bytes - packing * std::max(static_cast<int64_t>(packed.top - ceiling_), budget / 50);
    }
  }

  // Tries a few orders between the fastest and the leanest, and searches for streams under the most promising edges.
  void pack_first(const Base& fastest) {
    const Order& lean = lean_.schedule.order();
    const size_t tries = effort_ == Effort::Fast || problem_.jobs.size() > kMostJobsForAllShares ? 2 : kShares.size();
    for (const double share : std::span(kShares).first(tries)) {
      const int64_t budget =
          footprint_.peak(lean) + static_cast<int64_t>(share * static_cast<double>(ceiling_ - lean_.top));
      const Order order = bounded_order(problem_, footprint_, fastest.order, lean, budget);
      const Packed packed(program_, Schedule::serial(problem_, order), std::min(effort_, Effort::Normal), ceiling_);
      if (packed.top > ceiling_) continue;
      add_edges(packed);
      if (!tradeoff_.may_move) break;
    }
    if (tradeoff_.may_move || !promising_) add_edges(lean_);
    try {
      const Problem bound(program_, problem_.machine, promising_->edges);
      consider(tradeoff_.planner.allocate(bound), std::move(promising_->memory));
    } catch (const Error&) {
      if (best_time_ == INT64_MAX) throw;  // the edges need more events or streams than the caps allow
    }
  }

  void add_edges(const Packed& packed) {
    const uint32_t lanes = tradeoff_.fastest.schedule.parallel_lanes();
    const Schedule wanted = assign_in_order(problem_, lanes, packed.schedule.order());
    const memory::Offsets offsets = spread(packed.blocks, wanted, packed.offsets, ceiling_);
    std::vector<schedule::MemoryEdge> edges = reuse_edges(program_, packed.blocks, problem_, offsets);
    const Problem bound(program_, problem_.machine, edges);
    const Time time = modelled_time(bound, assign_streams(bound, lanes, Effort::Fast));
    if (!promising_ || time < promising_->time)
      promising_ = {lay_out(program_, packed.blocks, offsets), std::move(edges), time};
  }

  // Offsets that hold for every schedule that obeys the edges.
  struct Bound {
    program::MemoryPlan memory;
    std::vector<schedule::MemoryEdge> edges;
    Time time;  // of a quick schedule
  };

  const Tradeoff& tradeoff_;
  const program::Program& program_;
  const Problem& problem_;
  const memory::Footprint& footprint_;
  Effort effort_;
  uint64_t ceiling_;
  Packed lean_;
  std::optional<Bound> promising_;
  program::Plan best_;
  Time best_time_ = INT64_MAX;
};

}  // namespace

program::Plan plan_within(const Tradeoff& tradeoff, uint64_t cap, Effort effort) {
  const log::Pass pass("memory cap");
  return CapSearch(tradeoff, cap, effort).run();
}

}  // namespace omc::driver
