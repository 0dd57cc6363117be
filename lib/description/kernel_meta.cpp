#include "description/kernel_meta.h"

#include <algorithm>
#include <memory>

#include "description/elements.h"
#include "description/fields.h"
#include "description/meta_refusals.h"
#include "graph/complete.h"
#include "graph/metadata.h"
#include "om/kernel_binary.h"
#include "support/digest.h"
#include "support/file_kind.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::description {
namespace {

using json::Value;

bool says(Value object, std::string_view key, std::string_view text) {
  const std::optional<Value> value = find_given(object, key);
  return value && value->as_string() == text;
}

// Older metadata has the number 0 for no ratio. "tilingKey" leaves it to the entries.
std::optional<Ratio> read_task_ratio(Value object) {
  const std::optional<Value> value = find_given(object, "taskRation");
  if (!value || (value->is_number() ? value->as_int() == 0 : value->as_string() == "tilingKey")) return std::nullopt;
  return read_ratio(*value);
}

std::optional<Core> read_core_type(Value root, std::string_view magic) {
  std::optional<Value> value = find_given(root, "coreType");
  const std::optional<Value> older = find_given(root, "core_type");
  // "AiCore" is also what a vector kernel says where both units are in one core, so the other key may be more exact.
  if (!value || (older && value->as_string() == "AiCore")) value = older;
  const std::string type = value ? lowercase(value->as_string()) : "";
  if (type.starts_with("mix")) return Core::Mix;
  if (type == "aic" || type == "cubecore") return Core::Aic;
  if (type == "aiv" || type == "vectorcore") return Core::Aiv;
  if (type == "aicore") return magic == graph::kMagicVector ? Core::Aiv : Core::Aic;
  if (!type.empty()) value->fail_expecting("AIC, AIV, AiCore, VectorCore or MIX");
  if (magic == graph::kMagicCube) return Core::Aic;
  if (magic == graph::kMagicVector) return Core::Aiv;
  return read_task_ratio(root) ? std::optional(Core::Mix) : std::nullopt;
}

// The toolchain spells a few dtypes in its own way. One that omc does not know gives nothing.
std::optional<DType> read_toolchain_dtype(Value value) {
  const std::string_view name = value.as_string();
  try {
    return dtype_named(name == "float" ? "float32" : name == "double" ? "float64" : name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Fill> read_parameter(Value value) {
  if (value.kind() == json::Kind::Null) return std::nullopt;
  if (value.kind() != json::Kind::Object) return value.as_unsigned(1) == 1 ? std::optional(Fill()) : std::nullopt;
  const std::optional<DType> dtype = read_toolchain_dtype(value.at("dtype"));
  if (!dtype) value.at("dtype").fail_expecting("a dtype that omc knows, in 'parameters'");
  return Fill{.dtype = *dtype, .element = read_element(value.at("init_value"), *dtype)};
}

// A static build has null for a tensor that was absent, and a list for a dynamic port.
graph::SupportedTensor read_supported_tensor(Value object) {
  using args::PortKind;
  if (object.kind() == json::Kind::Null) return {};
  if (object.kind() == json::Kind::Array) return {.kind = PortKind::Dynamic};
  graph::SupportedTensor tensor;
  if (const auto name = find_given(object, "name")) tensor.name = name->as_string();
  if (says(object, "paramType", "required")) tensor.kind = PortKind::Required;
  if (says(object, "paramType", "dynamic")) tensor.kind = PortKind::Dynamic;
  if (const auto dtype = find_given(object, "dtype")) tensor.dtype = read_toolchain_dtype(*dtype);
  const std::optional<Value> format = find_given(object, "format");
  if (format && !says(object, "format_match_mode", "FormatAgnostic")) tensor.format = format->as_string();
  if (const auto dims = find_given(object, "shape")) {
    Shape shape = read_list(*dims, &Value::as_int);
    const Shape any_rank{-2};
    if (shape != any_rank) tensor.shape = std::move(shape);
  }
  return tensor;
}

graph::SupportedSide read_side(Value root, std::string_view list_key, std::string_view mode_key) {
  graph::SupportedSide side{.has_placeholders = says(root, mode_key, "gen_placeholder")};
  const std::optional<Value> support = find_given(root, "supportInfo");
  if (const auto list = support ? find_given(*support, list_key) : std::nullopt)
    side.tensors = read_list(*list, read_supported_tensor);
  return side;
}

// Many entries have their key only in their name.
graph::KeyedEntry read_keyed_entry(Value object) {
  graph::KeyedEntry entry{.name = std::string(read_name(object.at("kernelName"))), .ratio = read_task_ratio(object)};
  const std::optional<Value> key = find_given(object, "tilingKey");
  entry.key = key && key->is_number() ? key->as_unsigned() : om::entry_named(entry.name).key;
  if (const auto sync = find_given(object, "crossCoreSync")) entry.synchronises = is_on(sync);
  return entry;
}

// The toolchain writes 0 or -1 where there is no such size.
uint32_t read_size(Value object, std::string_view key) {
  const std::optional<Value> value = find_given(object, key);
  return is_on(value) ? static_cast<uint32_t>(value->as_unsigned(UINT32_MAX)) : 0;
}

// -1 leaves a number to a tiling function.
bool is_open(Value value) { return value.is_number() && value.as_int() < 0; }

class MetaReader {
 public:
  MetaReader(Value root, KernelEntry& entry, graph::Metadata& metadata)
      : root_(root), entry_(entry), metadata_(metadata) {}

  void read() {
    entry_.kernel.symbol = read_name(root_.at("kernelName"));
    if (const auto magic = root_.find("magic")) entry_.kernel.magic = read_magic(*magic);
    entry_.core = read_core_type(root_, entry_.kernel.magic);
    read_launch();
    if (const auto workspace = find_given(root_, "workspace")) read_workspaces(*workspace);
    if (const auto list = find_given(root_, "kernelList")) read_entries(*list);
    if (const auto run = find_given(root_, "runInfo")) read_run_info(*run);
    entry_.kernel.max_tiling = read_size(root_, "opParaSize");
    metadata_.own_tiling_bytes = read_size(root_, "oriOpParaSize");
    metadata_.inputs = read_side(root_, "inputs", "optionalInputMode");
    metadata_.outputs = read_side(root_, "outputs", "optionalOutputMode");
    metadata_.overflow_slot = find_given(root_, "globalworkspace_spec_workspace").has_value();
    if (const auto list = find_given(root_, "parameters")) metadata_.parameters = read_list(*list, read_parameter);
    if (const auto fusable = find_given(root_, "supportSuperKernel")) metadata_.supports_super_kernel = is_on(fusable);
  }

 private:
  void read_block_count(const std::optional<Value>& count) {
    metadata_.open_block_dim = count && is_open(*count);
    if (metadata_.open_block_dim) return;
    entry_.block_dim = count ? std::max<uint32_t>(count->as_unsigned(limits::kBlockDim), 1) : 1;
  }

  void read_launch() {
    read_block_count(find_given(root_, "blockDim"));
    LaunchTraits& traits = metadata_.traits;
    if (entry_.core == Core::Mix) traits.ratio = read_task_ratio(root_).value_or(Ratio());
    traits.synchronises = is_on(find_given(root_, "intercoreSync")) || is_on(find_given(root_, "modeInArgsFirstField"));
    if (const auto mode = find_given(root_, "schedule_mode")) traits.schedule_mode = read_schedule_mode(*mode);
    traits.local_memory = read_size(root_, "localMemorySize");
  }

  void read_workspaces(Value workspace) {
    const std::optional<Value> list = workspace.find("size");
    if (!list) return;
    const size_t sizes = list->elements().size();
    if (const auto count = workspace.find("num"); count && count->as_unsigned() != sizes) {
      count->fail_expecting(fmt::format("{}, the number of sizes", sizes));
    }
    for (const Value size : list->elements()) {
      if (!is_open(size)) entry_.workspaces.push_back(size.as_unsigned(limits::kTensorBytes));
    }
    if (entry_.workspaces.size() == sizes) return;
    entry_.workspaces.clear();
    metadata_.open_workspaces = sizes;
  }

  void read_entries(Value list) {
    metadata_.entries = read_list(list, read_keyed_entry);
    if (!metadata_.entries.empty()) entry_.kernel.first_entry = metadata_.entries.front().name;
  }

  void read_run_info(Value run) {
    if (const auto count = find_given(run, "block_dim")) read_block_count(count);
    if (const auto mode = find_given(run, "schedule_mode"); is_on(mode)) {
      metadata_.traits.schedule_mode = read_schedule_mode(*mode);
    }
    if (const uint32_t bytes = read_size(run, "local_memory_size")) metadata_.traits.local_memory = bytes;
    graph::FinishedTiling& tiling = metadata_.tiling.emplace();
    if (const auto key = find_given(run, "tiling_key")) tiling.key = key->as_unsigned();
    if (const auto data = find_given(run, "tiling_data")) {
      std::optional<std::string> bytes = from_hex(data->as_string());
      if (!bytes || bytes->size() > limits::kTilingBytes) {
        data->fail_expecting("pairs of hex digits, for at most " + byte_size(limits::kTilingBytes));
      }
      tiling.data = std::move(*bytes);
    }
  }

  Value root_;
  KernelEntry& entry_;
  graph::Metadata& metadata_;
};

void read_binary(Value root, const Path& folder, graph::Kernel& kernel) {
  const std::optional<Value> suffix = root.find("binFileSuffix");
  Path& path = kernel.file = folder / read_name(root.at("binFileName"));
  path += suffix ? suffix->as_string() : ".o";
  const Blob& binary = kernel.binary.emplace(read_kernel_binary(path));
  const std::optional<Value> stated = root.find("sha256");
  if (!stated) return;
  if (const std::string digest = sha256(binary); lowercase(stated->as_string()) != digest) {
    stated->fail(fmt::format("{} has the digest {}, not {}; the two files are from different builds, so rebuild both",
                             quote(path.native()), digest, quote(stated->as_string())));
  }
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

std::string read_magic(Value value) {
  using graph::kMagicAny, graph::kMagicCube, graph::kMagicVector;
  const std::string_view magic = value.as_string();
  if (magic != kMagicAny && magic != kMagicCube && magic != kMagicVector) {
    value.fail_expecting(fmt::format("{}, {} or {}", kMagicAny, kMagicCube, kMagicVector));
  }
  return std::string(magic);
}

KernelEntry read_kernel_meta(const Path& path) {
  refuse_stand_in(path);
  const json::Document document(path);
  const Value root = document.root();
  root.members();  // anything but an object is no metadata at all
  KernelEntry entry;
  const auto metadata = std::make_shared<graph::Metadata>(graph::Metadata{.file = printable(path.native())});
  entry.kernel.metadata = metadata;
  // A refusal is kept for later, when the node that it concerns is known.
  try {
    metadata->refusals = refused_keys(root);
    if (metadata->refusals.empty()) MetaReader(root, entry, *metadata).read();
  } catch (const Error& error) {
    metadata->refusals = error.messages();
  }
  if (metadata->refusals.empty()) read_binary(root, path.parent_path(), entry.kernel);
  return entry;
}

}  // namespace omc::description
