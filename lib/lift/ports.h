#pragma once

#include <string>
#include <vector>

#include "om/model.h"

namespace omc::lift {

struct Port {
  std::string name;  // as `omc dump` shows it
  TensorType type;
};

// A compiled model's inputs and outputs, in the order in which its caller passes them.
struct Ports {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

Ports ports_of(const om::Model& model);

// The descriptor's type as a description can state it. atc appends a group count to some layouts, which goes. A tensor
// of a type that omc does not know counts as its bytes.
TensorType plain_type(const om::TensorDesc& desc);

// Whether a tensor can be passed where another is expected. The layout ND says nothing of what the dims mean, so it
// goes with every layout that stores the elements in the order of the dims, such as NCHW.
bool fits_port(const TensorType& given, const TensorType& port);

// "float32[1, 48, 8, 8] in NCHW"
std::string with_layout(const TensorType& type);

}  // namespace omc::lift
