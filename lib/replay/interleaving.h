#pragma once

#include <cstdint>
#include <string>

#include "replay/callable.h"
#include "support/random.h"

namespace omc::replay {

// How many adversarial orders it takes to starve every queue once.
uint32_t orders_to_starve_all(const Queues& queues);

// Decides which queue moves when several can. It never decides whether one can.
class Interleaving {
 public:
  Interleaving(const Callable& callable, uint32_t order, uint64_t seed);

  // For the action at the head of a queue. The lowest goes first.
  uint64_t priority(QueueId queue, const Action& action);
  // "modelled", "stream 2 starved", "stream 0 ahead" or "random".
  std::string name() const;

 private:
  enum class Kind : uint8_t { Modelled, Starve, Race, Overlap };

  uint64_t modelled_time(const Action& action) const;
  void rank_queues(uint32_t turn, uint64_t seed);

  const Callable& callable_;
  Random random_;
  Kind kind_ = Kind::Modelled;
  QueueId chosen_;  // the stream that is starved, or ahead
  IdVector<QueueId, uint64_t> ranks_;
};

}  // namespace omc::replay
