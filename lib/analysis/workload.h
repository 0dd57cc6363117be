#pragma once

#include "om/model.h"
#include "timing/roofline.h"

// What an op of another compiler has to do, told from its type, its attributes and the shapes of its tensors.
namespace omc::analysis {

// Whether it is a convolution or a matrix product, and so work for the cube cores.
bool multiplies_matrices(const om::Op& op);

// Shapes count as the device lays them out, padding included, since the cores work on the padding too.
timing::Work workload_of(const om::Op& op, bool cold_weights);

}  // namespace omc::analysis
