#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "onnx/model.h"

namespace omc::onnx_import {

// The sizes that --dims gives to a model's symbolic dims.
class NamedDims {
 public:
  // Throws if the flag is wrong. With gears a size may be -1, and then so is that of each formula with its name.
  NamedDims(const Body& graph, std::string_view flag, bool has_gears = false);

  // Also works out a name that is a sum of products of given names and numbers, such as "past + 1".
  std::optional<int64_t> size_of(const Dim& dim) const;
  // Nothing unless the value has a rank, and each of its dims a size.
  std::optional<Shape> shape_of(const ValueInfo& value) const;
  const std::map<std::string, int64_t, std::less<>>& sizes() const { return sizes_; }

  // A value for the flag that completes these inputs, with 1 for each size that is missing. Nothing if one of their
  // open dims has no name.
  std::optional<std::string> suggestion(const std::vector<const ValueInfo*>& inputs) const;

 private:
  std::map<std::string, int64_t, std::less<>> sizes_;
};

// Some exporters call every open dim "?".
inline bool has_name(const Dim& dim) { return !dim.symbol.empty() && dim.symbol != "?"; }

// An entry of --input_shape, such as "image:1,3,224,224".
std::string shape_entry(std::string_view name, const Shape& shape);

// The value of --input_shape that says the same as these values of the two flags together. It may hold -1.
std::string input_shape_with_dims(const Body& graph, std::string_view input_shape, std::string_view dims);

// A value of --dims without the entries that it leaves to the gears.
std::string without_open_dims(const Body& graph, std::string_view dims);

}  // namespace omc::onnx_import
