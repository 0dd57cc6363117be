#pragma once

#include <string>
#include <string_view>

#include "args/format.h"

// The spelling of single tokens, for readers that resolve them against an operator themselves.
namespace omc::args {

struct Token {
  std::string_view text;      // with its braces
  int32_t op_id = kNoMember;  // the N of a `sknN` prefix
  ArgDesc desc;               // the literal reading of what follows that prefix
};

// The slots that GE reserves for {ws*}, however many workspaces there are.
constexpr size_t kReservedWorkspaces = 16;

// Takes the first token off a format that is not empty. Allocates nothing. Throws Error.
Token take_token(std::string_view& format);
// One token, with its braces.
std::string to_string(const ArgDesc& desc);
void append_token(std::string& text, const ArgDesc& desc);

// Inputs, outputs, their instances and their descriptor blocks: the types whose index the operator bounds.
constexpr bool is_input(AddrType type) {
  return type == AddrType::Input || type == AddrType::InputInstance || type == AddrType::InputDesc;
}
constexpr bool is_output(AddrType type) {
  return type == AddrType::Output || type == AddrType::OutputInstance || type == AddrType::OutputDesc;
}
constexpr bool is_instance(AddrType type) {
  return type == AddrType::InputInstance || type == AddrType::OutputInstance;
}
constexpr bool is_descriptor(AddrType type) { return type == AddrType::InputDesc || type == AddrType::OutputDesc; }

struct IndexRange {
  size_t begin;
  size_t end;
};

// The ports or instances that an input or output token names, among the `count` that the operator has. Throws Error
// if its index is out of range, or if it is a member's token and does not name exactly one.
IndexRange named_range(const Token& token, size_t count);

}  // namespace omc::args
