#pragma once

#include "om/model.h"

namespace omc::om {

// Says in omc's flat terms what atc's subgraphs mean. An If, a Case or a call becomes a merge of its subgraphs'
// results. A subgraph's Data op becomes a merge with no labels, which hands on its parent's input. Every op and task
// keeps its position, and every op its graph. Throws an Error that says what has no flat form, such as a loop.
Model with_merges(Model model);

}  // namespace omc::om
