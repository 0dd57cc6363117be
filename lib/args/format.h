#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// args_format: the string that tells the loader what each slot of a kernel's argument table holds.
namespace omc::args {

enum class AddrType : int32_t {
  Input,
  Output,
  Workspace,
  Tiling,
  InputDesc,
  OutputDesc,
  FftsAddr,
  OverflowAddr,
  TilingFfts,
  HiddenInput,
  TilingContext,
  OpType,
  Placeholder,
  CustomValue,
  InputInstance,
  OutputInstance,
  SuperKernelSubNode,
  EventAddr,
};

// The index of a value or placeholder gives its width.
constexpr int32_t kWidth64 = -1;
constexpr int32_t kWidth32 = -2;

// One token, in GE's memory layout.
struct ArgDesc {
  AddrType addr_type = AddrType::Placeholder;
  int32_t ir_idx = -1;
  uint8_t folded = 0;
  std::array<uint8_t, 8> payload{};  // unaligned: use value() and set_value()
  std::array<uint8_t, 3> padding{};

  uint64_t value() const;
  void set_value(uint64_t value);
  bool operator==(const ArgDesc&) const = default;
};

// A token as applied to a SuperKernel member. It travels as an ArgDesc of type SuperKernelSubNode.
struct SkArgDesc {
  AddrType addr_type = AddrType::SuperKernelSubNode;
  int32_t ir_idx = 0;  // the member's op id
  int16_t sub_addr_type = 0;
  int16_t sub_idx = 0;
  std::array<uint8_t, 8> payload{};
};

enum class PortKind : uint8_t { Required, Optional, Dynamic };

// A declared input or output of an operator.
struct Port {
  PortKind kind = PortKind::Required;
  std::vector<int32_t> ranks;  // one per connected tensor, -1 if unknown; empty for an absent input
};

struct Signature {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

// The signature of the SuperKernel member with this op id, or null if there is none.
using MemberLookup = std::function<const Signature*(int32_t op_id)>;

// The loader's reading: stars are expanded and indices checked against the operator. Throws Error.
std::vector<ArgDesc> parse(std::string_view format, const Signature& signature, const MemberLookup& members = {});
// The reading without an operator: one descriptor per token. Throws Error.
std::vector<ArgDesc> parse_literal(std::string_view format);
std::string print(std::span<const ArgDesc> descs);
// The bytes that GE reserves for a token.
uint64_t declared_size(const ArgDesc& desc, const Signature& signature, const MemberLookup& members = {});

// The op id that from_member() reports for a token of the SuperKernel node itself.
constexpr int32_t kNoMember = INT32_MAX;

struct MemberArg {
  int32_t op_id;
  ArgDesc desc;
};

// Throws Error if the index does not fit 16 bits, or the token is already a member's.
ArgDesc to_member(int32_t op_id, const ArgDesc& desc);
MemberArg from_member(const ArgDesc& desc);

}  // namespace omc::args
