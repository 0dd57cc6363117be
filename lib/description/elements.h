#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/blob.h"
#include "support/json.h"
#include "tensor/tensor_type.h"

// A constant's `values` and `fill`: tensor elements as JSON, both ways.
namespace omc::description {

// A number, or "inf", "-inf" or "nan".
double read_real(json::Value value);
// JSON that read_real() turns into the same value of this floating-point dtype.
std::string real_text(DType dtype, double value);

Blob read_values(json::Value list, const TensorType& type);
// The bytes of one element, or of two where each takes four bits.
std::string read_element(json::Value value, DType dtype);
Blob read_fill(json::Value value, const TensorType& type);

// JSON that reads back as exactly `data`, or nothing if there is none.
std::optional<std::string> values_text(std::string_view data, const TensorType& type);
std::optional<std::string> fill_text(const Blob& data, DType dtype);

}  // namespace omc::description
