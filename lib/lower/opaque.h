#pragma once

#include "lower/context.h"

// Puts the opaque parts of a lifted graph back into a model.
namespace omc::lower {

// The graph is a foreign model's: its inputs and constants, and its nodes in `order`, all have opaque ops.
void add_foreign_model(Context& context, const std::vector<graph::NodeId>& order);

// Puts an op that has left another compiler's file into a model of omc's, with its launch if it has one.
void add_loose_op(Context& context, graph::NodeId id);

// `op` keeps what the graph decides: its name, its edges and its offsets. All else becomes that of the opaque op.
void become_foreign(om::Op& op, const graph::OpaqueOp& opaque);

// Gives the lowered model of one of omc's own files the attributes that another tool had added to it.
void restore_added_attrs(const om::Model& original, om::Model& model);

}  // namespace omc::lower
