#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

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

// A loaded model: all that stays the same from launch to launch.
struct Callable {
  // Throws an Error where the load would fail, or the tasks hold control flow.
  explicit Callable(om::Model loaded, bool is_mobile = false);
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
};

using Callables = std::vector<std::unique_ptr<Callable>>;

}  // namespace omc::replay
