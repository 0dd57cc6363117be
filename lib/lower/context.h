#pragma once

#include "graph/graph.h"
#include "lower/fills.h"
#include "lower/launch_builder.h"
#include "lower/linker.h"
#include "lower/op_builder.h"
#include "lower/storage.h"
#include "program/draft.h"
#include "support/error.h"
#include "target/soc.h"

namespace omc::lower {

// What is known about the graph, and the builders of its draft.
struct Context {
  const graph::Graph& graph;
  const Soc& soc;
  const Storage& storage;
  Diagnostics& diagnostics;
  program::Draft& draft;
  OpBuilder ops;
  LaunchBuilder launches;
  Linker linker;
  FillWriter fills;
};

}  // namespace omc::lower
