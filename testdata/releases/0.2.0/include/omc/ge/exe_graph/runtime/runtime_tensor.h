// Part of omc's stand-in for GE's headers. GE has gert::Tensor under this name too.
#pragma once

#include <exe_graph/runtime/tensor.h>
