// Trades time for memory. Any total order can be packed as if for one stream and then made safe for several by edges
// between the blocks that share bytes. This tries a few orders between the leanest and the fastest, and keeps the one
// whose edges cost the least modelled time. Each try is a pack and a quick schedule.
#include "driver/memory_cap.h"

#include <algorithm>
#include <array>

#include "memory/bounded_order.h"
#include "memory/lean_order.h"
#include "memory/pack.h"
#include "memory/reuse.h"
#include "schedule/assign.h"
#include "schedule/modelled_time.h"

namespace omc::driver {
namespace {

using schedule::Effort;
using schedule::Order;
using schedule::Problem;
using schedule::Schedule;

// How much of the room between the leanest plan and the cap an order may use up. The rest absorbs fragmentation.
constexpr std::array kShares{1.0, 0.0, 0.7, 0.4};
constexpr size_t kLargeGraph = 20'000;

struct Packed {
  Packed(const program::Program& program, const Problem& problem, Order order_to_pack, Effort effort, uint64_t ceiling)
      : order(std::move(order_to_pack)),
        serial(Schedule::serial(problem, order)),
        blocks(program, serial),
        offsets(pack(blocks, serial, effort, ceiling)),
        top(blocks.top(offsets)) {}

  Order order;
  Schedule serial;
  memory::Blocks blocks;
  memory::Offsets offsets;
  uint64_t top;
};

}  // namespace

CappedPlan plan_within(const program::Program& program, const Problem& problem, const Schedule& parallel, uint64_t cap,
                       Effort effort, bool keep_order) {
  uint64_t ceiling = cap / kBlockAlignment * kBlockAlignment;
  for (const program::Buffer& buffer : program.buffers) {
    if (memory::is_zero_copy(buffer)) ceiling -= std::min(ceiling, memory::aligned_size(buffer));
  }
  const memory::Footprint footprint(program, problem.jobs.size());
  const Packed lean(program, problem, lean_order(problem, footprint, effort), effort, 0);
  if (lean.top > ceiling) return {lay_out(program, lean.blocks, lean.offsets), {}};

  CappedPlan best;
  timing::Time best_time = INT64_MAX;
  const auto consider = [&](const Packed& packed) {
    if (packed.top > ceiling) return;
    const Schedule wanted = assign_in_order(problem, parallel.parallel_lanes(), packed.order);
    const memory::Offsets offsets = spread(packed.blocks, wanted, packed.offsets, ceiling);
    std::vector<schedule::MemoryEdge> edges = reuse_edges(program, packed.blocks, problem, offsets);
    const Problem bound(program, problem.machine, edges);
    const timing::Time time = modelled_time(bound, assign_streams(bound, parallel.parallel_lanes(), Effort::Fast));
    if (time < best_time) {
      best = {lay_out(program, packed.blocks, offsets), std::move(edges)};
      best_time = time;
    }
  };
  const size_t tries = effort == Effort::Fast || problem.jobs.size() > kLargeGraph ? 2 : kShares.size();
  for (const double share : std::span(kShares).first(tries)) {
    const auto room = static_cast<int64_t>(share * static_cast<double>(ceiling - lean.top));
    Order order = bounded_order(problem, footprint, parallel.order(), lean.order, footprint.peak(lean.order) + room);
    consider(Packed(program, problem, std::move(order), std::min(effort, Effort::Normal), ceiling));
    if (keep_order && best_time != INT64_MAX) return best;
  }
  consider(lean);
  return best;
}

}  // namespace omc::driver
