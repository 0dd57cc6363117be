// A job is tried when it becomes ready, and when it becomes the last user of a buffer. A try runs the job and then some
// of those that this makes ready, and is undone unless the live bytes come back down. The tries have a budget that is
// linear in jobs. They ignore how high the bytes rise on the way, so the caller must compare the peaks.
#include "memory/early_release.h"

#include <algorithm>

namespace omc::memory {
namespace {

using schedule::Order;
using schedule::Problem;

constexpr size_t kLongestTry = 12;  // jobs
constexpr uint64_t kStepsPerJob = 200;

class Releaser {
 public:
  Releaser(const Problem& problem, const Footprint& footprint)
      : problem_(problem), footprint_(footprint), done_(problem.jobs.size()), uses_(footprint.size.size()) {
    for (const LaunchId job : problem.jobs.ids()) missing_.add(problem.listed_before[job].size());
  }

  Order run(const Order& given) && {
    Order candidates;
    size_t seen = 0;
    for (const LaunchId next : given) {
      if (!done_[next]) take(next);
      while (steps_ < kStepsPerJob * given.size()) {
        for (; seen < order_.size(); ++seen) add_candidates(order_[seen], candidates);
        if (candidates.empty()) break;
        const LaunchId job = candidates.back();
        candidates.pop_back();
        if (is_ready(job)) try_from(job);
      }
    }
    return std::move(order_);
  }

 private:
  bool is_ready(LaunchId job) const { return !done_[job] && missing_[job] == 0; }

  // Returns the change in live bytes.
  int64_t take(LaunchId job) {
    int64_t change = 0;
    for (const BufferId buffer : footprint_.buffers[job]) {
      if (uses_[buffer]++ == 0) change += footprint_.size[buffer];
      if (uses_[buffer] == footprint_.users[buffer].size()) change -= footprint_.size[buffer];
    }
    for (const LaunchId later : problem_.listed_after[job]) --missing_[later];
    steps_ += 1 + footprint_.buffers[job].size() + problem_.listed_after[job].size();
    done_[job] = true;
    order_.push_back(job);
    return change;
  }

  void undo_last() {
    const LaunchId job = order_.back();
    order_.pop_back();
    done_[job] = false;
    for (const BufferId buffer : footprint_.buffers[job]) --uses_[buffer];
    for (const LaunchId later : problem_.listed_after[job]) ++missing_[later];
  }

  // The least urgent job goes on top of the stack: it is the likeliest to lie on a short side branch.
  void add_ready(std::span<const LaunchId> jobs, Order& stack) {
    const auto first = static_cast<ptrdiff_t>(stack.size());
    std::copy_if(jobs.begin(), jobs.end(), std::back_inserter(stack), [&](LaunchId job) { return is_ready(job); });
    std::sort(stack.begin() + first, stack.end(), [&](LaunchId a, LaunchId b) {
      return std::pair(problem_.jobs[a].bottom_level, a) > std::pair(problem_.jobs[b].bottom_level, b);
    });
    steps_ += jobs.size();
  }

  void add_candidates(LaunchId taken, Order& stack) {
    add_ready(problem_.listed_after[taken], stack);
    for (const BufferId buffer : footprint_.buffers[taken]) {
      const std::span<const LaunchId> users = footprint_.users[buffer];
      if (uses_[buffer] + 1 == users.size() && uses_[buffer] > 1) add_ready(users, stack);
    }
  }

  void try_from(LaunchId first) {
    const size_t before = order_.size();
    int64_t change = 0;
    for (followers_.assign(1, first); !followers_.empty() && order_.size() < before + kLongestTry;) {
      const LaunchId job = followers_.back();
      followers_.pop_back();
      if (done_[job]) continue;
      change += take(job);
      if (change <= 0) return;
      add_ready(problem_.listed_after[job], followers_);
    }
    while (order_.size() > before) undo_last();
  }

  const Problem& problem_;
  const Footprint& footprint_;
  Order order_;
  Order followers_;
  IdVector<LaunchId, bool> done_;
  IdVector<LaunchId, size_t> missing_;
  IdVector<BufferId, size_t> uses_;
  uint64_t steps_ = 0;
};

}  // namespace

Order with_early_releases(const Problem& problem, const Footprint& footprint, const Order& order) {
  return Releaser(problem, footprint).run(order);
}

}  // namespace omc::memory
