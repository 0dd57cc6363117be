#pragma once

#include "lower/context.h"
#include "lower/weights.h"

// The ops at either end of a model.
namespace omc::lower {

// The 910B family's runtime keeps 32 bits of a copy's length.
constexpr uint64_t kMostBytesPerCopy = uint64_t{2} << 30;

// The notes on the next copy task of an op, which follows the one before it.
om::LaunchInfo next_copy_info(const om::Op& op, uint64_t bytes, const Soc& soc);

// A value that leaves the graph or a branch: where it lies, and the op that puts it there.
struct Result {
  Place place;
  Source source;
};

// Adds an op of this name that copies a tensor to `place`.
Result add_result_copy(Context& context, const std::string& name, graph::TensorId tensor, const Place& place);

void add_copy_node(Context& context, graph::NodeId id);

// A Data op for each graph input, and a Const op for each constant in use.
void add_sources(Context& context, const Weights& weights);

// NetOutput, after a copy for each output that needs one.
void add_outputs(Context& context);

}  // namespace omc::lower
