#pragma once

#include <cstdint>
#include <string>

#include "graph/graph.h"
#include "om/file.h"
#include "target/soc.h"

// The front end for compiled files. From here on an .om takes the same way as a description or an ONNX model.
namespace omc::lift {

// What becomes of the offsets in another compiler's file.
enum class Memory : uint8_t { Replan, Keep };

// omc's own ops become the nodes that they were made from. Another compiler's ops become nodes with an opaque part,
// and their tensors get a placement. Its model stays whole: the result differs from the file in its plan alone.
// Throws an Error with every reason why the file cannot be planned again.
graph::Graph lift(om::File file, const Soc& soc, Memory memory);

struct Loose {
  graph::Graph graph;
  std::string obstacle;  // if not empty, why the graph only shows the file, and must not be compiled
};

// The same, for ops that are to be linked, cut or edited. They become part of a model of omc's, so what concerns the
// old file as a whole is left behind: its attributes, its cache tasks, and the layout of its weights.
Loose lift_loose(om::File file, const Soc& soc);

}  // namespace omc::lift
