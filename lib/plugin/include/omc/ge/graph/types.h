// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <string_view>
#include <utility>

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

// clang-format off
constexpr std::pair<ge::DataType, std::string_view> kDTypeNames[] = {
    {ge::DT_FLOAT, "float32"}, {ge::DT_FLOAT16, "float16"}, {ge::DT_INT8, "int8"}, {ge::DT_INT32, "int32"},
    {ge::DT_UINT8, "uint8"}, {ge::DT_INT16, "int16"}, {ge::DT_UINT16, "uint16"}, {ge::DT_UINT32, "uint32"},
    {ge::DT_INT64, "int64"}, {ge::DT_UINT64, "uint64"}, {ge::DT_DOUBLE, "float64"}, {ge::DT_BOOL, "bool"},
    {ge::DT_COMPLEX64, "complex64"}, {ge::DT_COMPLEX128, "complex128"}, {ge::DT_BF16, "bfloat16"},
    {ge::DT_INT4, "int4"}, {ge::DT_HIFLOAT8, "hifloat8"}, {ge::DT_FLOAT8_E5M2, "float8_e5m2"},
    {ge::DT_FLOAT8_E4M3FN, "float8_e4m3fn"}, {ge::DT_FLOAT8_E8M0, "float8_e8m0fnu"},
    {ge::DT_FLOAT4_E2M1, "float4_e2m1fn"},
};
// clang-format on

// Empty for a dtype that omc does not have.
inline std::string_view name_of(ge::DataType dtype) {
  for (const auto& [number, name] : kDTypeNames) {
    if (number == dtype) return name;
  }
  return {};
}

inline ge::DataType dtype_named(std::string_view wanted) {
  for (const auto& [number, name] : kDTypeNames) {
    if (name == wanted) return number;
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
