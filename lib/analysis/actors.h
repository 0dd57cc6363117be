#pragma once

#include <cstdint>
#include <vector>

#include "analysis/dataflow.h"

namespace omc::analysis {

// A Dataflow that has only its actors.
Dataflow find_actors(const om::Model& model);

// Which of its op's ports an actor touches.
class Touches {
 public:
  enum class Mode : uint8_t { None, Read, Write };

  Touches(const om::Model& model, const Actor& actor);

  // `instance` counts connected inputs only.
  bool reads_input(uint32_t instance) const { return inputs_.has(instance); }
  Mode output(uint32_t port) const;
  Mode workspace(uint32_t port) const;

 private:
  struct Ports {
    bool all = true;
    std::vector<uint32_t> named;
    bool has(uint32_t port) const;
  };

  Ports inputs_;
  Ports outputs_;
  Ports workspaces_;
  const om::LaunchInfo* info_ = nullptr;
};

// omc's notes on the actor's launch, or null.
const om::LaunchInfo* launch_info(const om::Model& model, const Actor& actor);

// For a loop over the actors, whose order is not that of the tasks in memory. Asks for the task of a later one.
void prefetch_task(const om::Model& model, const Dataflow& flow, ActorId now);

}  // namespace omc::analysis
