// The search's inner loop. It gives the same times as timing::simulate, several times faster, because a job's end and
// the ends of its records are known when it starts, so only starts need simulating. It is exact for a window that
// opens the schedule. Later ones cannot move the jobs that are placed already, though a new record would.
#include "schedule/window_run.h"

#include <algorithm>
#include <limits>

namespace omc::schedule {
namespace {
constexpr Time kNever = std::numeric_limits<Time>::max();
}

// Finds each job's waits and its successor on its lane.
void WindowRun::link(const Arrangement& arrangement) {
  order_.reset();
  wait_count_ = 0;
  records_.fill(0);
  for (size_t lane = 0; lane < window_.lanes.size(); ++lane) lanes_[lane] = {window_.lanes[lane].free_at, kNone, kNone};
  std::array<uint8_t, kWindowJobs> rank{};
  for (uint8_t at = 0; at < static_cast<uint8_t>(window_.jobs.size()); ++at) {
    const uint8_t job = arrangement.order[at];
    const Members waits = order_.put(job, arrangement.lane[job]);
    const uint16_t first_wait = wait_count_;
    if (waits.any()) {
      for_each_bit(waits.sources, [&](uint8_t source) {
        const auto on = static_cast<uint8_t>(kWindowJobs + source);
        const Window::Source& placed = window_.sources[source];
        end_[on] = placed.next_record;
        waits_[wait_count_++] = {on, ++records_[on]};
        if (placed.lane != kWindowLanes) lanes_[placed.lane].free_at += window_.event;
      });
      uint64_t ranks = 0;
      for_each_bit(waits.jobs, [&](uint8_t on) { ranks |= bit(rank[on]); });
      for_each_bit(ranks, [&](uint8_t earlier) {
        const uint8_t on = arrangement.order[earlier];
        waits_[wait_count_++] = {on, ++records_[on]};
        waiters_[on] |= bit(job);
      });
    }
    rank[job] = at;
    waiters_[job] = 0;
    links_[job] = {waits.jobs, first_wait, wait_count_, kNone};
    LaneState& lane = lanes_[arrangement.lane[job]];
    (lane.tail == kNone ? lane.head : links_[lane.tail].next) = job;
    lane.tail = job;
  }
}

// The job has come first on its lane, or something that it waits for has started.
inline void WindowRun::make_ready(uint8_t job, uint8_t lane) {
  const Linked& linked = links_[job];
  if ((linked.awaited & ~started_) != 0) {
    blocked_ |= bit(job);
    return;
  }
  Time since = lanes_[lane].free_at;
  for (uint16_t at = linked.first_wait; at < linked.last_wait; ++at) {
    since = std::max(since, end_[waits_[at].on] + waits_[at].turn * window_.event) + window_.event;
  }
  if (since < window_.start) intrusion_ += std::min(window_.start - since, window_.jobs[job].duration);
  size_t at = ready_count_++;
  for (; at > 0 && (ready_[at - 1].since > since || (ready_[at - 1].since == since && ready_[at - 1].lane > lane));
       --at) {
    ready_[at] = ready_[at - 1];
  }
  ready_[at] = {since, job, lane};
}

inline void WindowRun::start(size_t position, const Arrangement& arrangement) {
  const uint8_t job = ready_[position].job;
  const uint8_t lane = ready_[position].lane;
  for (--ready_count_; position < ready_count_; ++position) ready_[position] = ready_[position + 1];
  const Window::Item& item = window_.jobs[job];
  end_[job] = now_ + item.duration;
  started_ |= bit(job);
  free_ -= item.cores;
  running_[running_count_++] = {end_[job], item.cores};
  lanes_[lane].free_at = end_[job] + records_[job] * window_.event;
  if (links_[job].next != kNone) make_ready(links_[job].next, lane);
  const uint64_t woken = blocked_ & waiters_[job];
  blocked_ &= ~woken;
  for_each_bit(woken, [&](uint8_t waiter) { make_ready(waiter, arrangement.lane[waiter]); });
}

// Frees the cores of the jobs that have ended, and returns when the next one ends.
inline Time WindowRun::release() {
  Time next = kNever;
  size_t kept = 0;
  for (size_t at = 0; at < running_count_; ++at) {
    if (running_[at].until <= now_) {
      free_ += running_[at].cores;
    } else {
      next = std::min(next, running_[at].until);
      running_[kept++] = running_[at];
    }
  }
  running_count_ = kept;
  return next;
}

void WindowRun::run(const Arrangement& arrangement) {
  link(arrangement);
  ready_count_ = running_count_ = 0;
  started_ = blocked_ = 0;
  free_ = window_.pools;
  now_ = window_.start;
  intrusion_ = 0;
  for (uint8_t lane = 0; lane < static_cast<uint8_t>(window_.lanes.size()); ++lane) {
    if (const Window::Lane& before = window_.lanes[lane]; before.busy_until > now_) {
      free_ -= before.held;
      running_[running_count_++] = {before.busy_until, before.held};
    }
    if (lanes_[lane].head != kNone) make_ready(lanes_[lane].head, lane);
  }
  const auto fits = [&](size_t position) { return window_.jobs[ready_[position].job].cores.fits_in(free_); };
  while (ready_count_ > 0) {
    now_ = std::max(now_, ready_[0].since);
    size_t position = 0;
    if (!fits(0)) {
      const Time next_end = release();
      while (position < ready_count_ && ready_[position].since <= now_ && !fits(position)) ++position;
      if (position == ready_count_ || ready_[position].since > now_) {
        now_ = position == ready_count_ ? next_end : std::min(next_end, ready_[position].since);
        continue;
      }
    }
    start(position, arrangement);
  }
}

}  // namespace omc::schedule
