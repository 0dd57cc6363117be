#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

namespace omc::onnx_import {

// Hands out names that differ from one another, in amortised constant time.
class UniqueNames {
 public:
  // False if `name` was taken already.
  bool reserve(const std::string& name) { return suffixes_.try_emplace(name, 0).second; }

  // `wish`, or else the first free one of `wish`_1, `wish`_2, ...
  std::string take(const std::string& wish) {
    std::string name = wish;
    while (!reserve(name)) name = wish + "_" + std::to_string(++suffixes_[wish]);
    return name;
  }

 private:
  std::unordered_map<std::string, uint32_t> suffixes_;  // per name, the last suffix tried on it
};

}  // namespace omc::onnx_import
