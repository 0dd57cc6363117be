// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <graph/ge_error_codes.h>
#include <graph/types.h>
#include <omc/ge_prototype.h>

// A prototype gives the order of an operator's ports and attributes. omc does not check the dtypes that it lists.
// It usually stands in a header, so each source file records it, and the first record counts.

// clang-format off
#define REG_OP(type) [[maybe_unused]] static const bool omc_prototype_of_##type = ::omc::ge_layer::Prototype()
#define OP_END_FACTORY_REG(type) RegisterAs(#type);
// clang-format on

#define INPUT(name, ...) AddInput(#name, ::omc::ge_layer::PortKind::Required)
#define OPTIONAL_INPUT(name, ...) AddInput(#name, ::omc::ge_layer::PortKind::Optional)
#define DYNAMIC_INPUT(name, ...) AddInput(#name, ::omc::ge_layer::PortKind::Dynamic)
#define OUTPUT(name, ...) AddOutput(#name, ::omc::ge_layer::PortKind::Required)
#define DYNAMIC_OUTPUT(name, ...) AddOutput(#name, ::omc::ge_layer::PortKind::Dynamic)
#define DATATYPE(name, ...) Skip()

#define ATTR(name, kind, ...) AddAttr<::omc::ge_layer::kinds::kind>(#name, __VA_ARGS__)
#define REQUIRED_ATTR(name, kind) AddRequiredAttr<::omc::ge_layer::kinds::kind>(#name)
