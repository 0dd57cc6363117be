// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#if __cplusplus < 201703L
#error "omc's stand-in for GE's headers needs C++17; build with -std=c++17"
#endif

#include <cstdint>
#include <string_view>

// clang-format off
// GE's layouts, in the order of their numbers.
#define OMC_GE_FORMATS(X) \
  X(NCHW) X(NHWC) X(ND) X(NC1HWC0) X(FRACTAL_Z) X(NC1C0HWPAD) X(NHWC1C0) X(FSR_NCHW) X(FRACTAL_DECONV) X(C1HWNC0) \
  X(FRACTAL_DECONV_TRANSPOSE) X(FRACTAL_DECONV_SP_STRIDE_TRANS) X(NC1HWC0_C04) X(FRACTAL_Z_C04) X(CHWN) \
  X(FRACTAL_DECONV_SP_STRIDE8_TRANS) X(HWCN) X(NC1KHKWHWC0) X(BN_WEIGHT) X(FILTER_HWCK) X(HASHTABLE_LOOKUP_LOOKUPS) \
  X(HASHTABLE_LOOKUP_KEYS) X(HASHTABLE_LOOKUP_VALUE) X(HASHTABLE_LOOKUP_OUTPUT) X(HASHTABLE_LOOKUP_HITS) X(C1HWNCoC0) \
  X(MD) X(NDHWC) X(FRACTAL_ZZ) X(FRACTAL_NZ) X(NCDHW) X(DHWCN) X(NDC1HWC0) X(FRACTAL_Z_3D) X(CN) X(NC) X(DHWNC) \
  X(FRACTAL_Z_3D_TRANSPOSE) X(FRACTAL_ZN_LSTM) X(FRACTAL_Z_G) X(RESERVED) X(ALL) X(NULL) X(ND_RNN_BIAS) \
  X(FRACTAL_ZN_RNN) X(NYUV) X(NYUV_A) X(NCL) X(FRACTAL_Z_WINO) X(C1HWC0) X(FRACTAL_NZ_C0_16) X(FRACTAL_NZ_C0_32) \
  X(FRACTAL_NZ_C0_2) X(FRACTAL_NZ_C0_4) X(FRACTAL_NZ_C0_8)

namespace ge {

using char_t = char;

enum DataType {
  DT_FLOAT = 0, DT_FLOAT16 = 1, DT_INT8 = 2, DT_INT32 = 3, DT_UINT8 = 4, DT_INT16 = 6, DT_UINT16 = 7, DT_UINT32 = 8,
  DT_INT64 = 9, DT_UINT64 = 10, DT_DOUBLE = 11, DT_BOOL = 12, DT_STRING = 13, DT_DUAL_SUB_INT8 = 14,
  DT_DUAL_SUB_UINT8 = 15, DT_COMPLEX64 = 16, DT_COMPLEX128 = 17, DT_QINT8 = 18, DT_QINT16 = 19, DT_QINT32 = 20,
  DT_QUINT8 = 21, DT_QUINT16 = 22, DT_RESOURCE = 23, DT_STRING_REF = 24, DT_DUAL = 25, DT_VARIANT = 26, DT_BF16 = 27,
  DT_UNDEFINED = 28, DT_INT4 = 29, DT_UINT1 = 30, DT_INT2 = 31, DT_UINT2 = 32, DT_COMPLEX32 = 33, DT_HIFLOAT8 = 34,
  DT_FLOAT8_E5M2 = 35, DT_FLOAT8_E4M3FN = 36, DT_FLOAT8_E8M0 = 37, DT_FLOAT6_E3M2 = 38, DT_FLOAT6_E2M3 = 39,
  DT_FLOAT4_E2M1 = 40, DT_FLOAT4_E1M2 = 41, DT_HIFLOAT4 = 42,
};
// clang-format on

#define OMC_GE_ENUMERATOR(name) FORMAT_##name,
enum Format { OMC_GE_FORMATS(OMC_GE_ENUMERATOR) };
#undef OMC_GE_ENUMERATOR

}  // namespace ge

// Between GE's numbers and the names that omc uses.
namespace omc::ge_layer {

struct DTypeFacts {
  ge::DataType number;
  std::string_view name;
  int bits;
};

// clang-format off
constexpr DTypeFacts kDTypes[] = {
    {ge::DT_FLOAT, "float32", 32}, {ge::DT_FLOAT16, "float16", 16}, {ge::DT_INT8, "int8", 8},
    {ge::DT_INT32, "int32", 32}, {ge::DT_UINT8, "uint8", 8}, {ge::DT_INT16, "int16", 16}, {ge::DT_UINT16, "uint16", 16},
    {ge::DT_UINT32, "uint32", 32}, {ge::DT_INT64, "int64", 64}, {ge::DT_UINT64, "uint64", 64},
    {ge::DT_DOUBLE, "float64", 64}, {ge::DT_BOOL, "bool", 8}, {ge::DT_COMPLEX64, "complex64", 64},
    {ge::DT_COMPLEX128, "complex128", 128}, {ge::DT_BF16, "bfloat16", 16}, {ge::DT_INT4, "int4", 4},
    {ge::DT_HIFLOAT8, "hifloat8", 8}, {ge::DT_FLOAT8_E5M2, "float8_e5m2", 8},
    {ge::DT_FLOAT8_E4M3FN, "float8_e4m3fn", 8}, {ge::DT_FLOAT8_E8M0, "float8_e8m0fnu", 8},
    {ge::DT_FLOAT4_E2M1, "float4_e2m1fn", 4},
};
// clang-format on

// Null for a dtype that omc does not have.
inline const DTypeFacts* facts_of(ge::DataType dtype) {
  for (const DTypeFacts& facts : kDTypes) {
    if (facts.number == dtype) return &facts;
  }
  return nullptr;
}

inline ge::DataType dtype_named(std::string_view wanted) {
  for (const DTypeFacts& facts : kDTypes) {
    if (facts.name == wanted) return facts.number;
  }
  return ge::DT_UNDEFINED;
}

inline ge::Format format_named(std::string_view wanted) {
#define OMC_GE_MATCH(name) \
  if (wanted == #name) return ge::FORMAT_##name;
  OMC_GE_FORMATS(OMC_GE_MATCH)
#undef OMC_GE_MATCH
  return ge::FORMAT_RESERVED;
}

}  // namespace omc::ge_layer

#undef OMC_GE_FORMATS

namespace ge {

constexpr int32_t kDataTypeSizeBitOffset = 1000;

// The bytes of one element, or kDataTypeSizeBitOffset plus its bits if it is smaller than a byte. -1 if unknown.
inline int GetSizeByDataType(DataType dtype) {
  const omc::ge_layer::DTypeFacts* facts = omc::ge_layer::facts_of(dtype);
  if (facts == nullptr) return -1;
  return facts->bits < 8 ? kDataTypeSizeBitOffset + facts->bits : facts->bits / 8;
}

// The bytes of that many packed elements. -1 if unknown or too many.
inline int64_t GetSizeInBytes(int64_t elements, DataType dtype) {
  const omc::ge_layer::DTypeFacts* facts = omc::ge_layer::facts_of(dtype);
  if (facts == nullptr || elements < 0 || elements > (INT64_MAX - 7) / facts->bits) return -1;
  return (elements * facts->bits + 7) / 8;
}

// GE keeps details of a layout in the upper bytes of its number.
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xFF; }

}  // namespace ge
