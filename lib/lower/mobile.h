#pragma once

#include "graph/graph.h"
#include "lower/storage.h"
#include "support/error.h"
#include "target/soc.h"

namespace omc::lower {

// A Kirin file has one stream that holds nothing but kernel tasks, and few dtypes. Reports, by name, whatever needs
// more.
void check_mobile(const graph::Graph& graph, const Storage& storage, const Soc& soc, Diagnostics& diagnostics);

}  // namespace omc::lower
