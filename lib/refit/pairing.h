#pragma once

#include <unordered_map>

#include "refit/network.h"

namespace omc::refit {

// For each node of the old model that computes, the node that does its work in the new one.
using Partners = std::unordered_map<const Node*, const Node*>;

// Follows both graphs back from their outputs, so the names of nodes and of inner tensors may differ. Fails, and names
// the places, if the models differ in anything but the values of their stored tensors.
Partners pair_nodes(const Network& before, const Network& after);

}  // namespace omc::refit
