#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "om/model.h"

// Replay runs task lists on the host. What it finds comes from running them, never from analysis::Ordering, so that it
// is a second opinion on verify.
namespace omc::replay {

using om::TaskId;

enum class Fault : uint8_t {
  Graph,      // the ops contradict one another
  Hang,       // no stream can move
  Event,      // a record is lost, left over, or taken by another wait
  Join,       // END_GRAPH is reached while a stream still has work, or not exactly once
  Early,      // a task starts before one that it must follow has ended
  Stale,      // a task reads what has not been written yet
  Foreign,    // bytes hold another buffer than the one expected
  Kernel,     // a host kernel fails, or writes outside its buffers
  Unstable,   // an output differs between orders
  Unexpected  // an output differs from --expect
};

std::string_view name_of(Fault fault);

// One launch of one interleaving. Order 0 is the modelled one.
struct Moment {
  uint32_t order = 0;
  uint32_t step = 0;
  uint32_t callable = 0;
};

struct Mismatch {
  Fault fault = Fault::Graph;
  Moment moment;        // where it first showed
  std::string message;  // safe to print
  std::vector<TaskId> tasks;
};

// Keeps each mismatch once, however many steps and orders show it.
class Mismatches {
 public:
  static constexpr size_t kMostPerFault = 20;

  void enter(Moment moment) { moment_ = moment; }

  // `subject` tells apart the mismatches of the same tasks. `message()` runs only for one that is kept.
  template <typename Message>
  void add(Fault fault, std::vector<TaskId> tasks, uint32_t subject, const Message& message) {
    if (admit(fault, tasks, subject)) kept_.push_back({fault, moment_, message(), std::move(tasks)});
  }

  const std::vector<Mismatch>& kept() const { return kept_; }
  size_t count() const { return seen_.size(); }

 private:
  bool admit(Fault fault, std::vector<TaskId>& tasks, uint32_t subject);

  Moment moment_;
  std::vector<Mismatch> kept_;
  std::set<std::tuple<uint32_t, Fault, uint32_t, std::vector<TaskId>>> seen_;
  std::array<size_t, static_cast<size_t>(Fault::Unexpected) + 1> counts_{};
};

}  // namespace omc::replay
