#pragma once

#include "support/json.h"
#include "support/json_writer.h"
#include "tensor/attribute.h"

// A node's `attrs` as JSON, both ways. What plain JSON cannot say exactly is an object with one key, its type.
namespace omc::description {

AttrValue read_attr(json::Value value);
void write_attrs(json::Writer& writer, const Attrs& attrs);

}  // namespace omc::description
