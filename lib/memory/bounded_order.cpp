// The banker's algorithm: a job may go next only if the remaining jobs, taken in the safe order, would still stay
// within the budget. The first remaining job of the safe order always may, so this never gets stuck. The bytes live
// at each remaining job are kept in a segment tree, and a try costs O(its buffers x log jobs). It refuses a job that
// only some other order of the rest could afford.
#include "memory/bounded_order.h"

#include <algorithm>
#include <bit>
#include <set>

namespace omc::memory {
namespace {

using schedule::Order;

constexpr size_t kTries = 8;

// Numbers under two operations: add to a prefix, and read the maximum of those not yet removed.
class MaxTree {
 public:
  explicit MaxTree(const std::vector<int64_t>& values)
      : leaves_(std::bit_ceil(values.size() + 1)), added_(2 * leaves_), max_(2 * leaves_, kRemoved) {
    std::copy(values.begin(), values.end(), max_.begin() + static_cast<ptrdiff_t>(leaves_));
    for (size_t node = leaves_ - 1; node > 0; --node) update(node);
  }

  int64_t max() const { return max_[1]; }

  void add_below(size_t end, int64_t amount) {
    for (size_t node = leaves_ + end; node > 1; node /= 2) {
      if (node % 2 == 1) {
        added_[node - 1] += amount;
        if (max_[node - 1] != kRemoved) max_[node - 1] += amount;
      }
      update(node / 2);
    }
  }

  // Returns what puts it back.
  int64_t set(size_t at, int64_t stored) {
    const int64_t previous = std::exchange(max_[leaves_ + at], stored);
    for (size_t node = (leaves_ + at) / 2; node > 0; node /= 2) update(node);
    return previous;
  }

  static constexpr int64_t kRemoved = INT64_MIN;

 private:
  void update(size_t node) {
    const int64_t below = std::max(max_[2 * node], max_[2 * node + 1]);
    max_[node] = below == kRemoved ? kRemoved : below + added_[node];
  }

  size_t leaves_;
  std::vector<int64_t> added_;
  std::vector<int64_t> max_;
};

class Banker {
 public:
  Banker(const Footprint& footprint, const Order& safe, int64_t budget)
      : footprint_(footprint),
        rank_(schedule::ranks_of(safe)),
        budget_(budget),
        future_(footprint.live_bytes(safe)),
        pending_(footprint.size.size()),
        allocated_(footprint.size.size()),
        done_(safe.size()) {
    for (const LaunchId job : safe) {
      for (const BufferId buffer : footprint.buffers[job]) pending_[buffer].push_back(job);
    }
  }

  bool done(LaunchId job) const { return done_[job]; }

  bool try_to_run(LaunchId job) {
    int64_t gained = 0;
    int64_t freed = 0;
    changes_.clear();
    for (const BufferId buffer : footprint_.buffers[job]) {
      const int64_t size = footprint_.size[buffer];
      if (!allocated_[buffer]) {
        gained += size;
        changes_.emplace_back(rank_[pending_[buffer].front()], size);
      }
      if (const std::optional<size_t> end = end_without(buffer, job)) {
        changes_.emplace_back(rank_[job] + 1, -size);
        changes_.emplace_back(*end, size);
        if (*end == 0) freed += size;
      }
    }
    if (live_ + gained + footprint_.scratch[job] > budget_) return false;
    const int64_t own = future_.set(rank_[job], MaxTree::kRemoved);
    for (const auto& [end, amount] : changes_) future_.add_below(end, amount);
    if (future_.max() > budget_) {
      for (const auto& [end, amount] : changes_) future_.add_below(end, -amount);
      future_.set(rank_[job], own);
      return false;
    }
    live_ += gained - freed;
    done_[job] = true;
    for (const BufferId buffer : footprint_.buffers[job]) {
      allocated_[buffer] = true;
      while (!pending_[buffer].empty() && done_[pending_[buffer].back()]) pending_[buffer].pop_back();
    }
    return true;
  }

 private:
  // If the job is the buffer's last remaining user in the safe order: the rank after the last of the others, or 0.
  std::optional<size_t> end_without(BufferId buffer, LaunchId job) {
    std::vector<LaunchId>& users = pending_[buffer];
    if (users.back() != job) return std::nullopt;
    while (users.size() > 1 && done_[users[users.size() - 2]]) users.erase(users.end() - 2);
    return users.size() == 1 ? 0 : rank_[users[users.size() - 2]] + 1;
  }

  const Footprint& footprint_;
  IdVector<LaunchId, uint32_t> rank_;
  int64_t budget_;
  MaxTree future_;
  IdVector<BufferId, std::vector<LaunchId>> pending_;  // users in the safe order; the last has not run
  IdVector<BufferId, bool> allocated_;
  IdVector<LaunchId, bool> done_;
  std::vector<std::pair<size_t, int64_t>> changes_;
  int64_t live_ = 0;
};

}  // namespace

Order bounded_order(const schedule::Problem& problem, const Footprint& footprint, const Order& wanted,
                    const Order& safe, int64_t budget) {
  const IdVector<LaunchId, uint32_t> wanted_rank = schedule::ranks_of(wanted);
  IdVector<LaunchId, size_t> missing(safe.size());
  std::set<uint32_t> ready;
  for (const LaunchId job : safe) {
    missing[job] = problem.listed_before[job].size();
    if (missing[job] == 0) ready.insert(wanted_rank[job]);
  }
  Banker banker(footprint, safe, budget);
  Order order;
  auto next_safe = safe.begin();
  while (!ready.empty()) {
    LaunchId chosen;
    auto candidate = ready.begin();
    for (size_t tries = 0; !chosen && tries < kTries && candidate != ready.end(); ++tries, ++candidate) {
      if (banker.try_to_run(wanted[*candidate])) chosen = wanted[*candidate];
    }
    if (!chosen) {
      while (banker.done(*next_safe)) ++next_safe;
      chosen = *next_safe;
      banker.try_to_run(chosen);
    }
    order.push_back(chosen);
    ready.erase(wanted_rank[chosen]);
    for (const LaunchId later : problem.listed_after[chosen]) {
      if (--missing[later] == 0) ready.insert(wanted_rank[later]);
    }
  }
  return order;
}

}  // namespace omc::memory
