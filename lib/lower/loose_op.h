#pragma once

#include "lower/context.h"

// Puts an op that has left another compiler's file into a model of omc's.
namespace omc::lower {

// Adds the op of a node with an opaque part, and its launch if it has one.
void add_loose_op(Context& context, graph::NodeId id);

// `op` keeps what the graph decides: its name, its edges and its offsets. All else becomes that of the opaque op.
void become_foreign(om::Op& op, const graph::OpaqueOp& opaque);

// Whether the file must note the launch of another compiler's op: it is a collective, or its cost was measured or
// stated. An estimate needs no note, since whoever reads the file can make it again.
bool needs_notes(const graph::Node& node);

}  // namespace omc::lower
