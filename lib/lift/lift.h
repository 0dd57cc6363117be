#pragma once

#include <cstdint>

#include "graph/graph.h"
#include "om/file.h"
#include "target/soc.h"

// The front end for compiled files. From here on an .om takes the same way as a description or an ONNX model.
namespace omc::lift {

// What becomes of the offsets in another compiler's file.
enum class Memory : uint8_t { Replan, Keep };

// omc's own ops become the nodes that they were made from. Another compiler's ops become nodes with an opaque part,
// and their tensors get a placement. Throws an Error with every reason why the file cannot be planned again.
graph::Graph lift(om::File file, const Soc& soc, Memory memory);

}  // namespace omc::lift
