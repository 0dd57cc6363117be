#pragma once

#include <array>
#include <cstdint>

#include "schedule/window.h"

namespace omc::schedule {

// Times arrangements of one window under the machine model, events included.
class WindowRun {
 public:
  explicit WindowRun(const Window& window) : window_(window), order_(window) {}

  void run(const Arrangement& arrangement);

  std::span<const Time> ends() const { return std::span(end_).first(window_.jobs.size()); }
  Time start_of(size_t job) const { return end_[job] - window_.jobs[job].duration; }
  uint32_t event_pairs() const { return wait_count_; }
  // How much earlier than the window's start some jobs could begin. They would take cores from jobs placed already.
  Time intrusion() const { return intrusion_; }

 private:
  static constexpr uint8_t kNone = UINT8_MAX;

  struct Wait {
    uint8_t on;    // a job, or kWindowJobs plus a source
    uint8_t turn;  // among the records after that one, from 1
  };
  struct Linked {
    uint64_t awaited;
    uint16_t first_wait;
    uint16_t last_wait;
    uint8_t next;  // on its lane
  };
  struct LaneState {
    Time free_at;
    uint8_t head;
    uint8_t tail;
  };
  struct Ready {
    Time since;
    uint8_t job;
    uint8_t lane;
  };
  struct Running {
    Time until;
    timing::Cores cores;
  };

  void link(const Arrangement& arrangement);
  void make_ready(uint8_t job, uint8_t lane);
  void start(size_t position, const Arrangement& arrangement);
  Time release();

  const Window& window_;
  WindowOrder order_;
  std::array<Linked, kWindowJobs> links_{};
  std::array<uint64_t, kWindowJobs> waiters_{};
  std::array<uint8_t, 2 * kWindowJobs> records_{};
  std::array<Time, 2 * kWindowJobs> end_{};
  std::array<Wait, 2 * kWindowJobs * kWindowJobs> waits_{};
  uint16_t wait_count_ = 0;
  std::array<LaneState, kWindowLanes> lanes_{};

  std::array<Ready, kWindowJobs> ready_{};  // by (since, lane)
  size_t ready_count_ = 0;
  std::array<Running, kWindowLanes + kWindowJobs> running_{};  // may hold some that have ended
  size_t running_count_ = 0;
  uint64_t started_ = 0;
  uint64_t blocked_ = 0;  // first on their lanes, and waiting for a job that has not started
  timing::Cores free_;
  Time now_ = 0;
  Time intrusion_ = 0;
};

}  // namespace omc::schedule
