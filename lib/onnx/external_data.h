#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/blob.h"

namespace omc::onnx_import {

// The files beside a model that hold its weights.
//
// A model may have a file for each tensor, or a thousand tensors in one file. Either way one cause is to give one
// message. So the message of a failure names no tensor, and it lists every file that has failed for that cause so far.
class ExternalData {
 public:
  explicit ExternalData(Path model) : model_(std::move(model)) {}

  // Fails unless the file lies inside the model's folder once links are resolved, and holds the range.
  Blob read(const std::string& location, uint64_t offset, uint64_t length);
  const std::vector<Path>& files() const { return files_; }
  bool has_failed() const { return !failed_.empty(); }

 private:
  enum class Cause : uint8_t { Outside, Missing, LinksOutside, TooShort };
  struct Failures {
    std::map<std::string, uint64_t> needed_bytes;  // by location
    std::string message;
  };

  const Blob& open(const std::string& location);
  [[noreturn]] void refuse(Cause cause, const std::string& location, uint64_t needed_bytes = 0);
  std::string message_for(Cause cause, const Failures& failures) const;

  Path model_;
  std::map<std::string, Blob> opened_;
  std::vector<Path> files_;
  std::map<Cause, Failures> failed_;
};

}  // namespace omc::onnx_import
