#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/paths.h"
#include "analysis/timeline.h"
#include "replay/queues.h"
#include "support/groups.h"

namespace omc::replay {

using analysis::BufferId;
using analysis::ByteRange;

// A graph input or output, or a tensor that --save names.
struct Port {
  std::string name;
  TensorType type;
  uint64_t offset = 0;
  bool in_weights = false;
  bool aliased = false;  // an input that the model updates where it lies
  // The bytes of a saved tensor serve others later, so it is copied as each of these, its writers, ends. A default id
  // stands for the feeding of the inputs.
  std::vector<ActorId> saved_after;
};

// The bytes of a buffer that an actor reads or writes.
struct Use {
  BufferId buffer;
  ByteRange bytes;
};

// What it takes to find any path of a file.
struct Branches {
  explicit Branches(om::Model model) : whole(std::move(model)), paths(whole) {}

  const om::Model whole;
  const analysis::Paths paths;
};

// A loaded model, or one path of it: all that stays the same from launch to launch.
struct Callable {
  // Throws an Error where the load would fail, or the tasks hold control flow.
  explicit Callable(om::Model loaded, bool is_mobile = false);
  Callable(const om::Model& whole, analysis::TaskPath taken, analysis::Projection projection);
  Callable(const Callable&) = delete;
  Callable& operator=(const Callable&) = delete;

  // The bytes that the buffer must have to itself. atc lays tensors end to end, so its padding does not count.
  ByteRange extent(BufferId buffer) const;
  // For messages, and safe to print.
  std::string describe(ActorId actor) const;
  std::string describe(BufferId buffer) const;

  const om::Model model;
  const bool mobile;                  // a Kirin file has no END_GRAPH: its run ends with its one stream
  const analysis::Analysis analysis;  // execution uses its dataflow only; the order is for time and for reports
  const analysis::Dataflow& flow = analysis.flow;
  const Queues queues;
  Groups<ActorId, Use> reads;
  Groups<ActorId, Use> writes;
  Groups<ActorId, const analysis::Requirement*> needs;
  std::vector<Port> inputs;
  std::vector<Port> outputs;  // the graph's, the aliased inputs and the saved tensors; each name once
  analysis::Timeline timeline = analysis::model_timeline(analysis);

  struct GearInput {
    Port port;
    std::string bytes;
  };

  uint32_t file = 0;                         // its position among the files given
  analysis::TaskPath path;                   // empty for a file without gears and branches
  std::vector<std::string> path_problems;    // where the ops contradict it
  std::optional<GearInput> gear_input;       // replay supplies it, as ACL does, so it is not among `inputs`
  std::shared_ptr<const Branches> branches;  // set if the values decide which path a launch takes
};

using Callables = std::vector<std::unique_ptr<Callable>>;

}  // namespace omc::replay
