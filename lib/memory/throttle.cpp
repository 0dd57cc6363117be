// Counts bytes and gives no addresses. The bytes of a buffer that has died are *spare*, and a new buffer takes, in this
// order: spare bytes whose users are known to have ended, bytes that nothing has used yet, and the oldest spare bytes,
// for which its job must wait. So each byte passes through buffers that are ordered by happens-before, and no more than
// the budget can be live. The cost is linear, since only the oldest and the newest spares are looked at. It never moves
// a job to another lane, though that may save a wait.
#include "memory/throttle.h"

#include <algorithm>
#include <deque>

namespace omc::memory {
namespace {

using schedule::Dependency;
using schedule::LaneId;
using schedule::Problem;
using schedule::Schedule;

constexpr size_t kLookedAt = 48;  // spares, at each end

class Throttle {
 public:
  Throttle(const Problem& problem, const Footprint& footprint, const schedule::Starts& starts, uint32_t parallel_lanes,
           int64_t budget)
      : problem_(problem),
        footprint_(footprint),
        starts_(starts),
        budget_(budget),
        schedule_(problem, parallel_lanes),
        next_on_lane_(problem.jobs.size()),
        uses_(footprint.size.size()) {}

  void append(LaunchId job, LaneId lane) {
    int64_t wanted = footprint_.scratch[job];
    for (const BufferId buffer : footprint_.buffers[job]) wanted += uses_[buffer]++ == 0 ? footprint_.size[buffer] : 0;
    dependencies_.assign(problem_.dependencies[job].begin(), problem_.dependencies[job].end());
    if (wanted > 0) allocate(job, lane, wanted);
    if (const LaunchId last = schedule_.last_on(lane)) next_on_lane_[last] = job;
    schedule_.append(job, lane, dependencies_);

    release(footprint_.scratch[job], {&job, 1});
    for (const BufferId buffer : footprint_.buffers[job]) {
      if (uses_[buffer] == footprint_.users[buffer].size()) release(footprint_.size[buffer], footprint_.users[buffer]);
    }
  }

  Throttled result() && { return {std::move(schedule_), used_}; }

 private:
  struct Spare {
    int64_t bytes;
    size_t first_user;  // in last_users_
    size_t user_count;
  };

  std::span<const LaunchId> users_of(const Spare& spare) const {
    return std::span(last_users_).subspan(spare.first_user, spare.user_count);
  }

  bool is_at_or_before_any(LaunchId job, std::span<const LaunchId> others) const {
    return std::ranges::any_of(others, [&](LaunchId other) { return job == other || schedule_.precedes(job, other); });
  }

  void await(LaunchId job) {
    if (is_at_or_before_any(job, awaited_)) return;
    std::erase_if(awaited_, [&](LaunchId other) { return schedule_.precedes(other, job); });
    awaited_.push_back(job);
  }

  void allocate(LaunchId job, LaneId lane, int64_t wanted) {
    awaited_.clear();
    if (const LaunchId last = schedule_.last_on(lane)) await(last);
    for (const Dependency& dependency : dependencies_) await(dependency.on);
    take_ended(wanted);
    const int64_t unused = std::min(wanted, budget_ - used_);
    used_ += unused;
    wanted -= unused;
    while (wanted > 0 && !spares_.empty()) {
      for (const LaunchId user : users_of(spares_.front())) {
        if (is_at_or_before_any(user, awaited_)) continue;
        dependencies_.push_back({latest_in_time(user, job), om::Reason::Memory});
        await(dependencies_.back().on);
      }
      take_ended(wanted);
    }
  }

  // The last job of `user`'s lane that ends before `job` would start. Waiting for that one instead costs no more, and
  // frees more bytes, so that the next jobs need no wait of their own.
  LaunchId latest_in_time(LaunchId user, LaunchId job) const {
    const timing::Time deadline = starts_[job] - 2 * problem_.machine.event;
    for (size_t looked = 0; looked < kLookedAt; ++looked) {
      const LaunchId next = next_on_lane_[user];
      if (!next || starts_[next] + problem_.jobs[next].duration > deadline) break;
      user = next;
    }
    return user;
  }

  // The newest spares go first, because other lanes are the least likely to know that their users have ended.
  void take_ended(int64_t& wanted) {
    for (size_t at = spares_.size(), looked = 0; at > 0 && wanted > 0; ++looked) {
      at = (looked == kLookedAt ? std::min(at, kLookedAt) : at) - 1;
      Spare& spare = spares_[at];
      const auto has_ended = [&](LaunchId user) { return is_at_or_before_any(user, awaited_); };
      if (!std::ranges::all_of(users_of(spare), has_ended)) continue;
      const int64_t taken = std::min(wanted, spare.bytes);
      wanted -= taken;
      spare.bytes -= taken;
      if (spare.bytes == 0) spares_.erase(spares_.begin() + static_cast<ptrdiff_t>(at));
    }
  }

  void release(int64_t bytes, std::span<const LaunchId> users) {
    if (bytes == 0) return;
    awaited_.clear();
    for (const LaunchId user : users) await(user);
    spares_.push_back({bytes, last_users_.size(), awaited_.size()});
    last_users_.insert(last_users_.end(), awaited_.begin(), awaited_.end());
  }

  const Problem& problem_;
  const Footprint& footprint_;
  const schedule::Starts& starts_;
  int64_t budget_;
  int64_t used_ = 0;
  Schedule schedule_;
  IdVector<LaunchId, LaunchId> next_on_lane_;
  IdVector<BufferId, size_t> uses_;  // so far
  std::deque<Spare> spares_;         // the oldest first
  std::vector<LaunchId> last_users_;
  std::vector<Dependency> dependencies_;  // of the present job
  std::vector<LaunchId> awaited_;         // jobs that have ended, none of which precedes another
};

}  // namespace

Throttled throttle(const Problem& problem, const Footprint& footprint, const Schedule& lanes,
                   const schedule::Starts& starts, const schedule::Order& order, int64_t budget) {
  Throttle throttle(problem, footprint, starts, lanes.parallel_lanes(), budget);
  for (const LaunchId job : order) throttle.append(job, lanes.lane(job));
  return std::move(throttle).result();
}

}  // namespace omc::memory
