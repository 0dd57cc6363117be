#pragma once

#include "graph/graph.h"
#include "om/file.h"

// What omc writes into one of its files, and how to tell that from what another tool added or changed later.
namespace omc::lift {

// Whether omc made the op from a node. It makes the others for inputs, constants, copies and SuperKernels.
bool is_node(const om::Op& op);
// Whether a description can give the op's node this attribute.
bool is_sayable(const om::Op& op, const Attr& attr);
// Whether the ops of another compiler need this attribute on the model that they are linked into.
bool travels_with_ops(const Attr& model_attr);
// Fails unless `holds`, which is true of every op as omc writes it.
void require_as_written(bool holds, const om::Op& op);
// omc's notes on a stream; those of a plain one if the file has none.
om::StreamInfo stream_info(const om::Model& model, om::StreamId stream);

// Gives the file's graph an opaque part, if anything was added.
void keep_additions(om::File file, graph::Graph& graph);

}  // namespace omc::lift
