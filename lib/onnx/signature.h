#pragma once

#include "onnx/call.h"

namespace omc::onnx_import {

// Before this opset, broadcasting and several attributes meant something else.
constexpr int64_t kOldestOpset = 7;
// The newest opset of the standard operators whose changes omc knows.
constexpr int64_t kNewestOpset = 27;

// The inputs, outputs and attributes that one version of an operator takes.
struct Signature {
  enum class Arity : uint8_t { Single, Optional, Variadic };
  struct Port {
    std::string name;
    Arity arity = Arity::Single;
    std::string type_variable;  // ports that share one have the same dtype; may be empty
  };
  struct Attr {
    std::string name;
    AttrKind kind = AttrKind::Other;
    bool required = false;
  };

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Attr> attrs;
};

// Nothing for an operator that ONNX does not define in that opset.
std::optional<Signature> find_signature(const std::string& domain, const std::string& op, int64_t opset);
// Fails unless `call` has the signature's arity and attributes, and dtypes that agree.
void check_signature(const Signature& signature, const Call& call);

}  // namespace omc::onnx_import
