#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "support/blob.h"
#include "tensor/tensor_type.h"

// An ONNX file as plain values, so that little of the front end sees protobuf's headers.
namespace omc::onnx_import {

struct Body;

// An initializer, or the value of an attribute.
struct StoredTensor {
  std::string name;
  TensorType type;
  Blob data;
  std::string problem;         // why it cannot be used, which is an error only if something reads it
  bool file_at_fault = false;  // the problem is that of its external data, and other tensors may share it
};

// In the order of the alternatives of Attribute::value.
enum class AttrKind : uint8_t { Other, Int, Float, String, Ints, Floats, Strings, Tensor, Graph };

struct Attribute {
  using TensorPtr = std::shared_ptr<const StoredTensor>;
  using BodyPtr = std::shared_ptr<const Body>;

  std::string name;
  std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>, std::vector<float>,
               std::vector<std::string>, TensorPtr, BodyPtr>
      value;
  std::string reference;  // in a function: the caller's attribute that gives the value

  AttrKind kind() const { return static_cast<AttrKind>(value.index()); }
};

struct Node {
  std::string name;  // unique in its body, and not empty
  std::string op;
  std::string domain;  // empty for the standard operators
  std::string overload;
  std::vector<std::string> inputs;  // an empty name is an absent input or output
  std::vector<std::string> outputs;
  std::vector<Attribute> attrs;
  std::string module_path;  // empty if the exporter left no trace of it
};

struct Dim {
  std::optional<int64_t> size;  // never negative
  std::string symbol;
};

// What the file declares about a value.
struct ValueInfo {
  std::string name;
  DType dtype = DType::Undefined;
  std::string unsupported;  // what it is, if no tensor of a dtype that an .om can hold
  std::optional<std::vector<Dim>> dims;
};

// The main graph, a branch, or the body of a function.
struct Body {
  std::vector<Node> nodes;
  std::vector<ValueInfo> inputs;  // without those that have an initializer
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> value_info;
  std::vector<StoredTensor> initializers;
};

using Opsets = std::map<std::string, int64_t, std::less<>>;

struct Function {
  Body body;
  Opsets opsets;
  std::vector<Attribute> defaults;
};

struct Model {
  Body graph;
  Opsets opsets;
  std::map<std::tuple<std::string, std::string, std::string>, Function, std::less<>> functions;
  std::vector<Path> data_files;

  // The function that `node` calls, or null.
  const Function* function_of(const Node& node) const {
    const auto found = functions.find(std::tie(node.domain, node.op, node.overload));
    return found == functions.end() ? nullptr : &found->second;
  }
};

// Large tensors stay in their files.
Model parse_model(const Path& path);

}  // namespace omc::onnx_import
