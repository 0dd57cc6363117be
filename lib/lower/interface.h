#pragma once

#include "lower/context.h"
#include "lower/weights.h"

// The ops at either end of a model.
namespace omc::lower {

// A Data op for each graph input, and a Const op for each constant in use.
void add_sources(Context& context, const Weights& weights);

// NetOutput, after a copy for each output that needs one.
void add_outputs(Context& context);

}  // namespace omc::lower
