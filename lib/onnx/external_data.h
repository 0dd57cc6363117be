#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/blob.h"

namespace omc::onnx_import {

// The files beside a model that hold its weights.
class ExternalData {
 public:
  explicit ExternalData(Path model) : model_(std::move(model)) {}

  // The whole file. Fails unless it lies inside the model's folder once links are resolved.
  const Blob& open(const std::string& location);
  const std::vector<Path>& files() const { return files_; }

 private:
  Path model_;
  std::map<std::string, Blob> opened_;
  std::vector<Path> files_;
};

}  // namespace omc::onnx_import
