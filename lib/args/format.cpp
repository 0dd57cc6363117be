#include "args/format.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <type_traits>

#include "args/token.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::args {

static_assert(std::is_trivially_copyable_v<ArgDesc> && std::is_trivially_copyable_v<SkArgDesc>);
static_assert(sizeof(ArgDesc) == 20 && sizeof(SkArgDesc) == sizeof(ArgDesc));
static_assert(alignof(ArgDesc) == 4 && alignof(SkArgDesc) == 4);
static_assert(offsetof(ArgDesc, ir_idx) == 4 && offsetof(ArgDesc, folded) == 8 && offsetof(ArgDesc, payload) == 9);
static_assert(offsetof(SkArgDesc, ir_idx) == 4 && offsetof(SkArgDesc, sub_addr_type) == 8 &&
              offsetof(SkArgDesc, sub_idx) == 10 && offsetof(SkArgDesc, payload) == 12);

namespace {

using Payload = std::array<uint8_t, 8>;

constexpr uint64_t kSlotBytes = 8;
constexpr uint64_t kUnknownRankDims = 25;

const std::vector<Port>& ports_of(const Signature& signature, AddrType type) {
  return is_input(type) ? signature.inputs : signature.outputs;
}

size_t count_instances(const std::vector<Port>& ports) {
  size_t count = 0;
  for (const Port& port : ports) count += port.ranks.size();
  return count;
}

const Signature& member_signature(const MemberLookup& members, int32_t op_id, std::string_view token) {
  const Signature* signature = members ? members(op_id) : nullptr;
  if (!signature) fail("args token {} names op {}, which is not a member of a SuperKernel here", quote(token), op_id);
  return *signature;
}

// Turns literal tokens into the loader's descriptors.
class Expander {
 public:
  void add(const Token& token, const Signature& signature) {
    ArgDesc desc = token.desc;
    const AddrType type = desc.addr_type;
    if (!is_input(type) && !is_output(type)) {
      desc.folded = 0;
      return keep(token, desc);
    }
    const std::vector<Port>& ports = ports_of(signature, type);
    const auto [begin, end] = named_range(token, is_instance(type) ? instances(ports, type) : ports.size());
    for (size_t index = begin; index < end; ++index) {
      const bool dynamic = !is_instance(type) && ports[index].kind == PortKind::Dynamic;
      if (is_descriptor(type) && !dynamic) {
        fail("args token {} needs a dynamic port, and port {} is a single tensor; use {{{}{}*}}", quote(token.text),
             index, is_input(type) ? 'i' : 'o', index);
      }
      desc.ir_idx = static_cast<int32_t>(index);
      desc.folded = dynamic && (token.desc.folded || token.desc.ir_idx < 0);
      keep(token, desc);
    }
  }

  std::vector<ArgDesc> take() { return std::move(descs_); }

 private:
  struct Counted {
    const std::vector<Port>* ports = nullptr;
    size_t instances = 0;
  };

  // Remembered, so that a node with many inputs and a token for each stays linear.
  size_t instances(const std::vector<Port>& ports, AddrType type) {
    Counted& counted = is_input(type) ? inputs_ : outputs_;
    if (counted.ports != &ports) counted = {&ports, count_instances(ports)};
    return counted.instances;
  }

  void keep(const Token& token, const ArgDesc& desc) {
    if (descs_.size() == limits::kArgSlots) fail("args has more than the limit of {} slots", limits::kArgSlots);
    descs_.push_back(token.op_id == kNoMember ? desc : to_member(token.op_id, desc));
  }

  std::vector<ArgDesc> descs_;
  Counted inputs_;
  Counted outputs_;
};

uint64_t port_size(const Port& port, bool folded) {
  return kSlotBytes * (port.kind == PortKind::Dynamic ? port.ranks.size() + folded : 1);
}

uint64_t descriptor_size(const Port& port, bool folded) {
  uint64_t words = 1 + folded;
  for (const int32_t rank : port.ranks) words += 2 + (rank < 0 ? kUnknownRankDims : std::max(rank, 1));
  return kSlotBytes * words;
}

uint64_t tensor_token_size(const ArgDesc& desc, const std::vector<Port>& ports) {
  const bool all = desc.ir_idx < 0;
  if (is_instance(desc.addr_type)) return kSlotBytes * (all ? count_instances(ports) : 1) * (desc.folded ? 2 : 1);
  const std::string text = to_string(desc);
  const auto [begin, end] = named_range({.text = text, .desc = desc}, ports.size());
  uint64_t size = 0;
  for (size_t index = begin; index < end; ++index) {
    size += is_descriptor(desc.addr_type) ? descriptor_size(ports[index], desc.folded)
                                          : port_size(ports[index], all || desc.folded);
  }
  return size;
}

}  // namespace

uint64_t ArgDesc::value() const { return std::bit_cast<uint64_t>(payload); }

void ArgDesc::set_value(uint64_t value) { payload = std::bit_cast<Payload>(value); }

std::vector<ArgDesc> parse(std::string_view format, const Signature& signature, const MemberLookup& members) {
  Expander expander;
  while (!format.empty()) {
    const Token token = take_token(format);
    expander.add(token, token.op_id == kNoMember ? signature : member_signature(members, token.op_id, token.text));
  }
  return expander.take();
}

std::vector<ArgDesc> parse_literal(std::string_view format) {
  std::vector<ArgDesc> descs;
  while (!format.empty()) {
    const Token token = take_token(format);
    if (token.op_id != kNoMember) fail("args token {} belongs only in a SuperKernel's own format", quote(token.text));
    descs.push_back(token.desc);
  }
  return descs;
}

std::string print(std::span<const ArgDesc> descs) {
  constexpr size_t kUsualToken = std::string_view("{i_instance0*}").size();
  std::string format;
  format.reserve(kUsualToken * descs.size());
  for (const ArgDesc& desc : descs) append_token(format, desc);
  return format;
}

uint64_t declared_size(const ArgDesc& desc, const Signature& signature, const MemberLookup& members) {
  const auto [op_id, inner] = from_member(desc);
  const Signature& owner = op_id == kNoMember ? signature : member_signature(members, op_id, to_string(desc));
  const AddrType type = inner.addr_type;
  if (is_input(type) || is_output(type)) return tensor_token_size(inner, ports_of(owner, type));
  if (type == AddrType::Workspace && inner.ir_idx < 0) return kSlotBytes * kReservedWorkspaces;
  const bool has_width = type == AddrType::Placeholder || type == AddrType::CustomValue;
  return has_width && inner.ir_idx == kWidth32 ? kSlotBytes / 2 : kSlotBytes;
}

ArgDesc to_member(int32_t op_id, const ArgDesc& desc) {
  SkArgDesc member{.ir_idx = op_id, .sub_addr_type = static_cast<int16_t>(desc.addr_type)};
  switch (desc.addr_type) {
    case AddrType::SuperKernelSubNode:
      fail("args token {} is already a member's; SuperKernels do not nest", quote(to_string(desc)));
    case AddrType::CustomValue:
      member.sub_idx = desc.ir_idx == kWidth64 ? 1 : -1;
      member.payload = desc.payload;
      break;
    case AddrType::EventAddr:
      member.payload = std::bit_cast<Payload>(uint64_t{static_cast<uint32_t>(desc.ir_idx)});
      break;
    default:
      if (desc.ir_idx > INT16_MAX) {
        fail("args token {} has an index above {}, the most that a SuperKernel member can use; keep the node unfused",
             quote(to_string(desc)), INT16_MAX);
      }
      member.sub_idx = static_cast<int16_t>(desc.ir_idx);
      member.payload = desc.addr_type == AddrType::HiddenInput ? desc.payload : Payload{desc.folded};
  }
  return std::bit_cast<ArgDesc>(member);
}

MemberArg from_member(const ArgDesc& desc) {
  if (desc.addr_type != AddrType::SuperKernelSubNode) return {kNoMember, desc};
  const auto member = std::bit_cast<SkArgDesc>(desc);
  ArgDesc inner{.addr_type = static_cast<AddrType>(member.sub_addr_type), .ir_idx = member.sub_idx};
  switch (inner.addr_type) {
    case AddrType::CustomValue:
      inner.ir_idx = member.sub_idx > 0 ? kWidth64 : kWidth32;
      inner.payload = member.payload;
      break;
    case AddrType::HiddenInput: inner.payload = member.payload; break;
    case AddrType::EventAddr: inner.ir_idx = static_cast<int32_t>(std::bit_cast<uint64_t>(member.payload)); break;
    default: inner.folded = member.payload[0];
  }
  return {member.ir_idx, inner};
}

}  // namespace omc::args
