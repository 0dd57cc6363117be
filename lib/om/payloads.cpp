#include "om/payloads.h"

#include <algorithm>
#include <array>
#include <map>

#include "om/gears.h"
#include "om/weight_files.h"
#include "support/bytes.h"
#include "support/joined.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::om {
namespace {

constexpr uint32_t kTilingMagic = 0xDD776EFE;
constexpr uint32_t kTilingVersion = 2;
constexpr uint32_t kKernelMagic = 0x5D776EFD;
constexpr uint64_t kKernelHeadBytes = 12;
constexpr size_t kRunInfoBytes = 56;
enum TilingTag : uint8_t { kRunInfo, kData, kIds };

void append_size(std::string& bytes, uint64_t size) {
  if (size > UINT32_MAX)
    fail("a kernel or the tiling data takes {}; the format holds less than 4 GiB", byte_size(size));
  append_number(bytes, static_cast<uint32_t>(size));
}

template <typename Tag>
void append_record(std::string& bytes, Tag tag, std::string_view value) {
  append_number(bytes, tag);
  append_size(bytes, value.size());
  bytes += value;
}

std::string encode_run_info(const Tiling& tiling) {
  std::string bytes;
  append_number(bytes, tiling.key);
  append_number<uint64_t>(bytes, tiling.data.size());
  append_number(bytes, tiling.block_dim);
  bytes.append(12, '\0');  // clear-atomic flag, condition, schedule mode
  append_size(bytes, tiling.workspaces.size());
  append_number(bytes, tiling.local_memory);
  bytes.resize(kRunInfoBytes);
  for (const uint64_t size : tiling.workspaces) append_number(bytes, size);
  return bytes;
}

Tiling decode_run_info(ByteReader info) {
  Tiling tiling;
  ByteReader fixed(info.take(kRunInfoBytes), "");
  tiling.key = fixed.number<uint64_t>();
  fixed.take(8);
  tiling.block_dim = fixed.number<uint32_t>();
  fixed.take(16);
  tiling.local_memory = fixed.number<uint32_t>();
  while (!info.done()) tiling.workspaces.push_back(info.number<uint64_t>());
  return tiling;
}

void append_tensor(std::string& bytes, std::string_view name, const TensorType& type, std::optional<uint64_t> size) {
  append_number<uint64_t>(bytes, size.value_or(0));
  append_number(bytes, format_number(type.format).value_or(0));
  append_number(bytes, api_dtype(type.dtype));
  std::string dims;
  for (const int64_t dim : type.shape) append_number(dims, dim);
  for (const size_t length : {name.size(), dims.size(), dims.size(), size_t{0}}) append_size(bytes, length);
  bytes.append(name).append(dims).append(dims);
}

// The loader describes a FRACTAL_Z output of the dims [N, C, H, W] as HWCN, and takes a missing dim for 0. What a
// caller learns from the file before the load must agree with that.
TensorType as_loaded_output(TensorType type) {
  if (type.format != "FRACTAL_Z") return type;
  type.shape.resize(4);
  return {type.dtype, {type.shape[2], type.shape[3], type.shape[1], type.shape[0]}, "HWCN"};
}

TensorType with_open_dims(const Model& model, const Op& input) {
  TensorType type = input.outputs[0].desc.type;
  if (!model.gears) return type;
  const auto listed = std::ranges::find(model.gears->inputs, input.name, &Gears::Input::name);
  if (listed != model.gears->inputs.end()) type.shape = listed->dims;
  return type;
}

// The count, the length of each row, and then all rows.
template <typename Row>
std::string encode_rows(const std::vector<Row>& rows, bool with_lengths) {
  std::string block;
  append_size(block, rows.size());
  for (size_t at = 0; with_lengths && at < rows.size(); ++at) append_size(block, rows[at].size());
  for (const Row& row : rows) {
    for (const auto item : row) append_number(block, item);
  }
  return block;
}

// ACL refuses a list of strings that has fewer than 8 bytes for each, and ignores what follows the last.
std::string encode_strings(const std::vector<std::string>& strings) {
  std::string block = encode_rows(strings, true);
  block.resize(std::max(block.size(), 8 * strings.size()));
  return block;
}

// ACL answers from these blocks while the model is not loaded.
void append_gears(std::string& bytes, const Gears& gears) {
  constexpr uint32_t kOutputShapesTag = 5;
  constexpr uint32_t kInputOrderTag = 6;
  const uint32_t values_tag = 1 + static_cast<uint32_t>(gears.kind);
  append_record(bytes, values_tag, encode_rows(gears.values, gears.kind != Gears::Kind::Batch));
  if (const std::vector<std::string> rows = output_dims_text(gears); !rows.empty())
    append_record(bytes, kOutputShapesTag, encode_strings(rows));
  std::vector<std::string> order;
  for (const Gears::Input& input : gears.inputs) order.push_back(input.name);
  append_record(bytes, kInputOrderTag, encode_strings(order));
}

}  // namespace

std::vector<StoredKernel> read_kernel_store(const Blob& store) {
  std::vector<StoredKernel> kernels;
  for (uint64_t at = 0; at < store.size();) {
    const std::string head = store.slice(at, std::min(kKernelHeadBytes, store.size() - at)).read();
    ByteReader reader(head, "a kernel's record");
    reader.take(4);  // the loader does not test the magic
    const uint64_t name_size = reader.number<uint32_t>();
    const uint64_t binary_size = reader.number<uint32_t>();
    at += kKernelHeadBytes;
    if (name_size + binary_size > store.size() - at) fail("kernel {} runs past the end", kernels.size());
    if (name_size == 0 || kernels.size() == limits::kOmItems) fail("kernel {} is damaged", kernels.size());
    kernels.push_back({store.slice(at, name_size).read(), store.slice(at + name_size, binary_size)});
    at += name_size + binary_size;
  }
  return kernels;
}

Blob write_kernel_store(const std::vector<StoredKernel>& kernels) {
  std::vector<Blob> pieces;
  for (const StoredKernel& kernel : kernels) {
    std::string head;
    append_number(head, kKernelMagic);
    append_size(head, kernel.name.size());
    append_size(head, kernel.binary.size());
    pieces.emplace_back(head + kernel.name);
    pieces.push_back(kernel.binary);
  }
  return joined(std::move(pieces));
}

TilingStore read_tilings(std::string_view bytes) {
  ByteReader head(bytes, "the head");
  if (head.number<uint32_t>() != kTilingMagic) fail("it has the wrong magic");
  TilingStore store;
  store.ids_are_op_ids = head.number<uint32_t>() < kTilingVersion;
  Tiling tiling;
  for (ByteReader records(head.take(head.number<uint32_t>()), "a record"); !records.done();) {
    const auto tag = records.number<uint8_t>();
    ByteReader value(records.take(records.number<uint32_t>()), "a record");
    if (tag == kRunInfo) tiling = decode_run_info(value);
    if (tag == kData) tiling.data = value.take(value.remaining());
    if (tag != kIds) continue;
    while (!value.done()) store.position_of_id[value.number<int64_t>()] = static_cast<uint32_t>(store.tilings.size());
    store.tilings.push_back(std::exchange(tiling, {}));
  }
  return store;
}

std::string write_tilings(const Model& model) {
  std::map<std::reference_wrapper<const Tiling>, size_t, std::less<Tiling>> first_equal;
  std::vector<size_t> stored_as;
  for (const Tiling& tiling : model.tilings) {
    stored_as.push_back(first_equal.emplace(tiling, stored_as.size()).first->second);
  }
  std::vector<std::string> ids(model.tilings.size());
  int64_t next_id = 0;
  for (const Op& op : model.ops) {
    if (op.tiling) append_number(ids[stored_as.at(*op.tiling)], next_id++);
  }
  if (next_id == 0) return {};
  std::string records;
  for (size_t at = 0; at < ids.size(); ++at) {
    if (ids[at].empty()) continue;
    append_record<uint8_t>(records, kRunInfo, encode_run_info(model.tilings[at]));
    append_record<uint8_t>(records, kData, model.tilings[at].data);
    append_record<uint8_t>(records, kIds, ids[at]);
  }
  std::string bytes;
  append_number(bytes, kTilingMagic);
  append_record(bytes, kTilingVersion, records);
  return bytes;
}

Blob write_weights(const Model& model) {
  Blob weights = weights_of(model);
  if (model.foreign() || weights.size() >= model.weight_size) return weights;
  return joined({weights, Blob::zeros(model.weight_size - weights.size())});
}

std::string write_inout_info(const Model& model) {
  std::string bytes;
  if (const std::vector<OpId> inputs = graph_inputs(model); !inputs.empty()) {
    std::string block;
    append_size(block, inputs.size());
    for (const OpId id : inputs) {
      const TensorType& type = model.ops[id].outputs[0].desc.type;
      append_tensor(block, model.ops[id].name, with_open_dims(model, model.ops[id]), type.known_bytes());
    }
    append_record<uint32_t>(bytes, 0, block);
  }
  if (const OpId sink = net_output(model); sink && !model.ops[sink].inputs.empty()) {
    const std::vector<Input>& outputs = model.ops[sink].inputs;
    std::string block;
    append_size(block, outputs.size());
    for (size_t at = 0; at < outputs.size(); ++at) {
      const TensorType& type = outputs[at].desc.type;
      append_tensor(block, at < model.output_names.size() ? model.output_names[at] : "", as_loaded_output(type),
                    type.known_bytes());
    }
    append_record<uint32_t>(bytes, 1, block);
  }
  if (model.gears) append_gears(bytes, *model.gears);
  return bytes;
}

std::vector<OpId> graph_inputs(const Model& model) {
  std::vector<std::pair<int64_t, OpId>> found;
  for (const OpId id : model.ops.ids()) {
    const Op& op = model.ops[id];
    if (op.type != op_type::kData || op.graph != 0 || op.parent || op.outputs.empty()) continue;
    found.emplace_back(attr_or<int64_t>(op.attrs, "index", std::ssize(found)), id);
  }
  std::sort(found.begin(), found.end());
  std::vector<OpId> inputs;
  for (const auto& [index, id] : found) inputs.push_back(id);
  return inputs;
}

OpId net_output(const Model& model) {
  for (size_t at = model.ops.size(); at-- > 0;) {
    const Op& op = model.ops[OpId(at)];
    if (op.type == op_type::kNetOutput && op.graph == 0 && !op.parent) return OpId(at);
  }
  return {};
}

int32_t api_dtype(DType dtype) {
  constexpr std::array kFirst{28, 0, 1, 2, 4, 6, 7, 3, 9, 8, 10, 12, 11};
  const auto number = static_cast<uint32_t>(dtype);
  if (number < kFirst.size()) return kFirst[number];
  return static_cast<int32_t>(dtype < DType::Int4 ? number : number + 1);
}

std::string_view ge_dtype_name(DType dtype) {
  static const std::vector<std::string_view> names = split(
      "UNDEFINED FLOAT FLOAT16 INT8 UINT8 INT16 UINT16 INT32 INT64 UINT32 UINT64 BOOL DOUBLE STRING DUAL_SUB_INT8 "
      "DUAL_SUB_UINT8 COMPLEX64 COMPLEX128 QINT8 QINT16 QINT32 QUINT8 QUINT16 RESOURCE STRING_REF DUAL VARIANT BF16 "
      "INT4 UINT1 INT2 UINT2 COMPLEX32 HIFLOAT8 FLOAT8_E5M2 FLOAT8_E4M3FN FLOAT8_E8M0 FLOAT6_E3M2 FLOAT6_E2M3 "
      "FLOAT4_E2M1 FLOAT4_E1M2 HIFLOAT4",
      ' ');
  const auto number = static_cast<uint32_t>(dtype);
  return number < names.size() ? names[number] : "";
}

}  // namespace omc::om
