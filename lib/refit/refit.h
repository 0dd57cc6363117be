#pragma once

#include <string>

#include "support/output.h"

// Puts retrained weights into a file that atc built. The old ONNX model is the key: wherever a computation on its
// tensors gives exactly the bytes of a constant, the same computation on the new model gives that constant's new bytes.
namespace omc::refit {

struct Options {
  Path model;
  Path from;  // the ONNX model that atc compiled
  Path to;    // the same graph with other weights
  Path output;
};

// Stages the new file in `outputs`, and returns a summary. Holds two constants in memory at a time.
std::string refit(const Options& options, Outputs& outputs);

}  // namespace omc::refit
