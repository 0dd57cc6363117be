#pragma once

#include <functional>

#include "analysis/analysis.h"

namespace omc::explain {

// A reason why task `first` must end before task `second` starts.
struct Need {
  om::TaskId first;
  om::TaskId second;
  om::Reason reason = om::Reason::Data;
  analysis::BufferId buffer;  // Data: what `second` reads. Memory: what `first` uses
  analysis::BufferId writes;  // Memory: what `second` writes over it
};

using NeedSink = std::function<void(const Need&)>;

// What the graph asks for: Data, Control and Declared; and a Join of each stream's last work with END_GRAPH.
void list_graph_needs(const analysis::Analysis& analysis, const NeedSink& sink);
// What the memory plan asks for: each buffer's writers follow the users of the buffers that had its bytes before.
void list_memory_needs(const analysis::Analysis& analysis, const NeedSink& sink);

}  // namespace omc::explain
