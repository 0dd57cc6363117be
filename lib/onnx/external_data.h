#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/blob.h"

namespace omc::onnx_import {

// The files beside a model that hold its weights.
//
// A model may have a file for each tensor, or a thousand tensors in one file. Either way one cause is to give one
// message. So the message of a failure names no tensor, and it counts every file that has failed for that cause so far.
class ExternalData {
 public:
  explicit ExternalData(Path model) : model_(std::move(model)) {}

  // Fails unless the file lies inside the model's folder once links are resolved, and holds the range.
  Blob read(const std::string& location, uint64_t offset, uint64_t length);
  const std::vector<Path>& files() const { return files_; }
  bool has_failed() const { return !failed_.empty(); }

 private:
  const Blob& open(const std::string& location);
  // `cause` follows "the file is". `detail` is about this file alone, and is shown only for the first file of a cause.
  [[noreturn]] void refuse(const std::string& location, std::string_view cause, std::string detail);

  Path model_;
  std::map<std::string, Blob> opened_;
  std::map<std::string, uint64_t> needed_bytes_;  // of each file
  std::vector<Path> files_;
  std::map<std::string_view, std::map<std::string, std::string>> failed_;  // the details, by cause and then location
};

}  // namespace omc::onnx_import
