// Starts from the best of four orders (the program's, by urgency, and depth first from the outputs, with and
// without early releases), then anneals: a job slides past its neighbours, and the bytes above most of the peak are
// charged by their square. Sliding past one neighbour costs only those two jobs' buffers. The search moves one job at a
// time, so it rarely swaps two long branches that the starting orders have the wrong way round.
#include "memory/lean_order.h"

#include <algorithm>
#include <array>

#include "memory/early_release.h"
#include "support/random.h"

namespace omc::memory {
namespace {

using schedule::Order;
using schedule::Problem;

// Finishes each job's inputs one after the other, the longest path first.
Order depth_first(const Problem& problem, const Order& given) {
  IdVector<LaunchId, uint32_t> depth(given.size());
  for (const LaunchId job : given) {
    for (const LaunchId earlier : problem.listed_before[job]) depth[job] = std::max(depth[job], depth[earlier] + 1);
  }
  Order order;
  IdVector<LaunchId, bool> opened(given.size());
  std::vector<std::pair<LaunchId, bool>> stack{{problem.end(), false}};
  while (!stack.empty()) {
    const auto [job, inputs_done] = stack.back();
    stack.pop_back();
    if (inputs_done) order.push_back(job);
    if (opened[job]) continue;
    opened[job] = true;
    stack.emplace_back(job, true);
    const auto first = static_cast<ptrdiff_t>(stack.size());
    for (const LaunchId earlier : problem.listed_before[job]) stack.emplace_back(earlier, false);
    std::sort(stack.begin() + first, stack.end(), [&](const auto& a, const auto& b) {
      return std::pair(depth[a.first], b.first) < std::pair(depth[b.first], a.first);
    });
  }
  return order;
}

class Slider {
 public:
  Slider(const Problem& problem, const Footprint& footprint, Order order)
      : problem_(problem),
        footprint_(footprint),
        order_(std::move(order)),
        during_(footprint.live_bytes(order_)),
        first_(footprint.size.size()),
        last_(footprint.size.size()),
        gained_(order_.size()),
        freed_(order_.size()) {
    for (const LaunchId job : order_) {
      for (const BufferId buffer : footprint.buffers[job]) {
        if (!first_[buffer]) first_[buffer] = job;
        last_[buffer] = job;
      }
    }
    for (const BufferId buffer : footprint.size.ids()) {
      if (!first_[buffer]) continue;
      gained_[first_[buffer]] += footprint.size[buffer];
      freed_[last_[buffer]] += footprint.size[buffer];
    }
  }

  Order search(uint64_t steps) {
    Order best = order_;
    int64_t best_peak = peak();
    Random random(1);
    std::vector<size_t> crowded;
    while (steps_ < steps) {
      floor_ = best_peak - best_peak / 4;
      crowded.clear();
      for (size_t at = 0; at < during_.size(); ++at) {
        if (during_[at] > floor_) crowded.push_back(at);
      }
      if (crowded.empty()) break;
      const double left = 1 - static_cast<double>(steps_) / static_cast<double>(steps);
      const double temperature = charge(best_peak) * left * left;
      for (const uint64_t until = steps_ + order_.size() + 64; steps_ < until; ++steps_) {
        // One draw to a statement, since compilers evaluate arguments and operands in different orders.
        const size_t near = crowded[random.below(crowded.size())];
        const size_t at = near + random.below(2 * kReach) - kReach;
        if (at >= order_.size()) continue;
        const double allowance = temperature * random.exponential();
        const size_t distance = 1 + random.below(kReach);
        slide(at, random.percent(50), distance, allowance);
      }
      if (peak() < best_peak) {
        best = order_;
        best_peak = peak();
      }
    }
    return best;
  }

 private:
  static constexpr size_t kReach = 32;

  int64_t peak() const { return *std::max_element(during_.begin(), during_.end()); }
  double charge(int64_t bytes) const {
    const auto excess = static_cast<double>(std::max<int64_t>(bytes - floor_, 0));
    return excess * excess;
  }

  bool can_swap(size_t at) {
    if (at >= order_.size() - 1) return false;
    const std::span<const LaunchId> earlier = problem_.listed_before[order_[at + 1]];
    steps_ += earlier.size();
    return std::find(earlier.begin(), earlier.end(), order_[at]) == earlier.end();
  }

  // Swaps the jobs at `at` and after it, and returns the change in their charges.
  double swap(size_t at) {
    const LaunchId a = order_[at];
    const LaunchId b = order_[at + 1];
    const int64_t before = during_[at] - gained_[a] - footprint_.scratch[a];
    const double old_charge = charge(during_[at]) + charge(during_[at + 1]);
    const std::span<const BufferId> of_a = footprint_.buffers[a];
    for (const BufferId buffer : footprint_.buffers[b]) {
      if (!std::binary_search(of_a.begin(), of_a.end(), buffer)) continue;
      if (first_[buffer] == a) hand_over(buffer, first_, gained_, b);
      if (last_[buffer] == b) hand_over(buffer, last_, freed_, a);
    }
    steps_ += 1 + footprint_.buffers[b].size();
    std::swap(order_[at], order_[at + 1]);
    during_[at] = before + gained_[b] + footprint_.scratch[b];
    during_[at + 1] = before + gained_[b] - freed_[b] + gained_[a] + footprint_.scratch[a];
    return charge(during_[at]) + charge(during_[at + 1]) - old_charge;
  }

  void hand_over(BufferId buffer, IdVector<BufferId, LaunchId>& holder, IdVector<LaunchId, int64_t>& bytes,
                 LaunchId to) {
    bytes[holder[buffer]] -= footprint_.size[buffer];
    bytes[to] += footprint_.size[buffer];
    holder[buffer] = to;
  }

  // Slides a job up to `distance` places, then back until the added charge is within `allowance`.
  void slide(size_t at, bool later, size_t distance, double allowance) {
    const auto pair_at = [&](size_t moved) { return later ? at + moved : at - moved - 1; };
    double added = 0;
    size_t moved = 0;
    for (; moved < distance && can_swap(pair_at(moved)); ++moved) added += swap(pair_at(moved));
    while (moved > 0 && added > allowance) added += swap(pair_at(--moved));
  }

  const Problem& problem_;
  const Footprint& footprint_;
  Order order_;
  std::vector<int64_t> during_;
  IdVector<BufferId, LaunchId> first_;
  IdVector<BufferId, LaunchId> last_;
  IdVector<LaunchId, int64_t> gained_;
  IdVector<LaunchId, int64_t> freed_;
  int64_t floor_ = 0;
  uint64_t steps_ = 0;
};

}  // namespace

Order lean_order(const Problem& problem, const Footprint& footprint, schedule::Effort effort) {
  Order best = problem.in_order();
  int64_t best_peak = footprint.peak(best);
  if (best_peak == 0) return best;
  const auto consider = [&](Order other) {
    if (const int64_t peak = footprint.peak(other); peak < best_peak) {
      best = std::move(other);
      best_peak = peak;
    }
  };
  const Order deep = depth_first(problem, best);
  consider(deep);
  consider(problem.by_urgency());
  consider(with_early_releases(problem, footprint, deep));
  constexpr std::array<uint64_t, 3> kStepsPerJob{200, 10'000, 100'000};
  const uint64_t steps = kStepsPerJob.at(static_cast<size_t>(effort)) * std::min<uint64_t>(best.size(), 1000);
  return Slider(problem, footprint, std::move(best)).search(steps);
}

}  // namespace omc::memory
