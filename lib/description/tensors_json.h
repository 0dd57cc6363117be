#pragma once

#include <set>

#include "description/field_reader.h"
#include "support/blob.h"
#include "tensor/tensor_type.h"

// The objects that declare a tensor or a constant. After an error they give an empty type. The tensor then still gets
// its name, so that its uses raise no errors of their own.
namespace omc::description {

// Only an input of a model with gears may have open dims, which are -1. Its size is checked later, for each gear.
enum class OpenDims : bool { Refused, Allowed };

TensorType read_tensor(FieldReader& reader, json::Value object, const Subject& subject, OpenDims open_dims);

struct TypedData {
  TensorType type;
  Blob data;
};

// Many constants may lie in one file or folder. One that is missing or too short gets a single error, and is then among
// the `faulty_paths`.
TypedData read_constant(FieldReader& reader, json::Value object, const Subject& subject, std::set<Path>& faulty_paths);

}  // namespace omc::description
