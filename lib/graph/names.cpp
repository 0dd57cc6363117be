#include "graph/names.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <array>

#include "om/kinds.h"
#include "support/limits.h"

namespace omc::graph {
namespace {

constexpr auto kReservedAttrs = std::to_array<std::string_view>(
    {"tvm_magic", "op_para_size", "globalworkspace_type", "wspMode", "local_memory_size", "workspace_reuse_flag",
     "optional_input_placeholder", "tvm_workspace_type", "atomic_op_para_size"});

}  // namespace

bool is_utf8(std::string_view text) { return utf8::is_valid(text); }

std::string as_utf8(std::string_view text) { return utf8::replace_invalid(text, '_'); }

std::optional<std::string> name_fault(std::string_view name) {
  if (name.empty()) return "is empty";
  if (name.size() > limits::kNameBytes) return fmt::format("is longer than {} bytes", limits::kNameBytes);
  if (name.find('\0') != std::string_view::npos) return "holds a NUL character";
  if (!is_utf8(name)) return "is not UTF-8";
  return std::nullopt;
}

std::string super_kernel_name(std::string_view scope, std::string_view first, std::string_view last) {
  return fmt::format("sk_{}_start_{}_end_{}", scope, first, last);
}

bool is_reserved_op(std::string_view op) {
  // A node may be a kernel that clears memory.
  const om::OpKind kind = om::kind_of_op(op);
  return kind != om::OpKind::Ordinary && kind != om::OpKind::Clear;
}

bool is_ge_request(std::string_view attribute) {
  return attribute == ge_attr::kScope || attribute == ge_attr::kScopeOptions || attribute == ge_attr::kUserStream ||
         attribute == ge_attr::kStream;
}

bool is_reserved_attr(std::string_view name) {
  return name.starts_with('_') || name.ends_with("_kernelname") ||
         std::find(kReservedAttrs.begin(), kReservedAttrs.end(), name) != kReservedAttrs.end();
}

}  // namespace omc::graph
