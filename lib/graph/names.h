#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace omc::graph {

bool is_utf8(std::string_view text);
// With `_` for each sequence of bytes that is not UTF-8.
std::string as_utf8(std::string_view text);

// Why an .om cannot hold this name, as the end of a sentence about it; nothing if it can.
std::optional<std::string> name_fault(std::string_view name);

// Names that the runtime's loader gives a meaning of its own.
bool is_reserved_op(std::string_view op);
bool is_reserved_attr(std::string_view name);

// The attributes with which GE's front ends ask for a SuperKernel or a stream.
namespace ge_attr {
constexpr std::string_view kScope = "_super_kernel_scope";
constexpr std::string_view kScopeOptions = "_super_kernel_options";
constexpr std::string_view kUserStream = "_user_stream_label";
constexpr std::string_view kStream = "_stream_label";
}  // namespace ge_attr

bool is_ge_request(std::string_view attribute);

// The name of a SuperKernel's op and kernel, as GE makes it from the scope and its first and last member.
std::string super_kernel_name(std::string_view scope, std::string_view first, std::string_view last);

}  // namespace omc::graph
