#include "description/kernel_meta.h"

#include <array>

#include "description/field_reader.h"
#include "graph/complete.h"
#include "support/digest.h"
#include "support/file_kind.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::description {
namespace {

std::optional<Core> read_core_type(json::Value root, std::string_view magic) {
  std::optional<json::Value> value = root.find("core_type");
  if (!value) value = root.find("coreType");
  const std::string type = value ? lowercase(value->as_string()) : "";
  if (type.starts_with("mix")) return Core::Mix;
  if (type == "aic" || type == "cubecore") return Core::Aic;
  if (type == "aiv" || type == "vectorcore") return Core::Aiv;
  // "AiCore" is also what a vector kernel says where both units are in one core.
  if (type == "aicore") return magic == graph::kMagicVector ? Core::Aiv : Core::Aic;
  if (!type.empty()) value->fail_expecting("AIC, AIV, AiCore, VectorCore or MIX");
  if (magic == graph::kMagicCube) return Core::Aic;
  if (magic == graph::kMagicVector) return Core::Aiv;
  const std::optional<json::Value> ratio = root.find("taskRation");
  const bool has_ratio = ratio && ratio->kind() == json::Kind::String && split(ratio->as_string(), ':').size() == 2;
  return has_ratio ? std::optional(Core::Mix) : std::nullopt;
}

// A kernel that leaves its block count and workspace sizes to its tiling says -1 for them.
std::optional<uint64_t> read_if_static(json::Value value, uint64_t most) {
  return value.kind() == json::Kind::Negative ? std::nullopt : std::optional(value.as_unsigned(most));
}

std::vector<uint64_t> read_workspace_sizes(json::Value workspace) {
  std::vector<uint64_t> sizes;
  const std::optional<json::Value> list = workspace.find("size");
  if (!list) return sizes;
  for (const json::Value size : list->elements()) {
    const std::optional<uint64_t> bytes = read_if_static(size, limits::kTensorBytes);
    if (!bytes) return {};
    sizes.push_back(*bytes);
  }
  if (const auto count = workspace.find("num"); count && count->as_unsigned() != sizes.size()) {
    count->fail_expecting(fmt::format("{}, the number of sizes", sizes.size()));
  }
  return sizes;
}

}  // namespace

Blob read_kernel_binary(const Path& path) {
  const Blob binary = Blob::whole_file(path);
  refuse_stand_in(path);
  if (binary.size() > limits::kKernelBytes) {
    fail("{} is too large for a kernel: the limit is {}", quote(path.native()), byte_size(limits::kKernelBytes));
  }
  return binary;
}

std::string read_magic(json::Value value) {
  using graph::kMagicAny, graph::kMagicCube, graph::kMagicVector;
  const std::string_view magic = value.as_string();
  if (magic != kMagicAny && magic != kMagicCube && magic != kMagicVector) {
    value.fail_expecting(fmt::format("{}, {} or {}", kMagicAny, kMagicCube, kMagicVector));
  }
  return std::string(magic);
}

KernelMeta read_kernel_meta(const Path& path) {
  refuse_stand_in(path);
  const json::Document document(path);
  const json::Value root = document.root();
  const std::optional<json::Value> suffix = root.find("binFileSuffix");
  KernelMeta meta;
  meta.binary_path = path.parent_path() / read_name(root.at("binFileName"));
  meta.binary_path += suffix ? suffix->as_string() : ".o";

  KernelEntry& entry = meta.entry;
  entry.kernel.symbol = read_name(root.at("kernelName"));
  if (const auto magic = root.find("magic")) entry.kernel.magic = read_magic(*magic);
  entry.core = read_core_type(root, entry.kernel.magic);
  if (const auto blocks = root.find("blockDim")) {
    if (const auto count = read_if_static(*blocks, limits::kBlockDim); count > 0U) entry.block_dim = count;
  }
  if (const auto workspace = root.find("workspace")) entry.workspaces = read_workspace_sizes(*workspace);

  entry.kernel.binary = read_kernel_binary(meta.binary_path);
  if (const auto stated = root.find("sha256")) {
    const std::string digest = sha256(*entry.kernel.binary);
    if (lowercase(stated->as_string()) != digest) {
      stated->fail(fmt::format("{} has the digest {}, not {}; the two files are from different builds, so rebuild both",
                               quote(meta.binary_path.native()), digest, quote(stated->as_string())));
    }
  }
  return meta;
}

}  // namespace omc::description
