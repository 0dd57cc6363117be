#pragma once

#include "onnx/signature.h"

// What omc takes from libonnx's operator schemas. The first call registers them, so other input does not pay for that.
namespace omc::onnx_import::libonnx {

// 0 for a domain that libonnx does not define.
int64_t newest_opset(const std::string& domain);
std::optional<Signature> signature(const std::string& domain, const std::string& op, int64_t opset);
bool changed_between(const std::string& op, int64_t older, int64_t newer);

// Runs libonnx's shape inference on a call that has passed check_signature. It trusts ranks and attribute values, so
// this is only for the operators that rules.cpp lists. Fails unless every output comes out fully known.
Types infer(const Call& call);

}  // namespace omc::onnx_import::libonnx
