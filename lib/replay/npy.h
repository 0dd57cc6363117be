#pragma once

#include <string>
#include <string_view>

#include "support/input.h"
#include "tensor/tensor_type.h"

// NumPy's .npy format.
namespace omc::replay {

// Elements are little-endian and in C order, whatever the file had.
struct Array {
  TensorType type;
  std::string data;
};

// Takes format versions 1 to 3, either byte order and either memory order. Opaque elements of one or two bytes, which
// is how NumPy saves bfloat16 and the 8-bit floats, come as unsigned integers. Throws an Error that names the cause;
// allocates no more than the size of `bytes` twice over.
Array parse_npy(std::string_view bytes);
// The same, and its errors name the file.
Array read_npy(const Path& path);

// The type under which a tensor is kept in a file: its own if NumPy has the dtype, else unsigned integers of the same
// width, or a flat list of bytes where several elements share one.
TensorType npy_type(const TensorType& type);
// What precedes the data, in format 1.0, for npy_type(type).
std::string npy_header(const TensorType& type);

}  // namespace omc::replay
