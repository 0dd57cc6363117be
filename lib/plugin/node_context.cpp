#include "plugin/node_context.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace omc::plugin {
namespace {

template <typename T>
constexpr uint32_t kAttrKind = std::is_same_v<T, int64_t>       ? OMC_ATTR_INTS
                               : std::is_same_v<T, float>       ? OMC_ATTR_FLOATS
                               : std::is_same_v<T, bool>        ? OMC_ATTR_BOOLS
                               : std::is_same_v<T, std::string> ? OMC_ATTR_STRINGS
                                                                : OMC_ATTR_OTHER;

template <typename Shown, typename T>
void add_item(Shown& shown, const T& item) {
  if constexpr (std::is_integral_v<T>) shown.ints.push_back(item);
  if constexpr (std::is_arithmetic_v<T>) shown.floats.push_back(static_cast<float>(item));
  if constexpr (std::is_same_v<T, std::string>) {
    shown.strings.push_back(item.c_str());
    shown.string_sizes.push_back(item.size());
  }
}

template <typename Shown, typename T>
void fill(Shown& shown, const T& value) {
  add_item(shown, value);
  shown.view = {.kind = kAttrKind<T>, .is_list = 0, .count = 1};
}

template <typename Shown, typename T>
void fill(Shown& shown, const std::vector<T>& list) {
  for (const T& item : list) add_item(shown, item);
  shown.view = {.kind = kAttrKind<T>, .is_list = 1, .count = list.size()};
}

template <typename T>
const T* data_or_null(const std::vector<T>& items) {
  return items.empty() ? nullptr : items.data();
}

class Inference : public NodeContext {
 public:
  Inference(const Query& query, const Soc& soc) : NodeContext(query, soc), outputs(query.outputs.size()) {}

  void set_output(uint32_t position, const OmcTensor& tensor) override {
    if (position >= outputs.size()) {
      fail("it set output {}, but the node has {}", position, count_of(outputs.size(), "output"));
    }
    if (tensor.dims == nullptr && tensor.rank != 0) fail("output {}: `dims` is null", position);
    try {
      TensorType type{dtype_named(text_of(tensor.dtype)), {tensor.dims, tensor.dims + tensor.rank}};
      if (tensor.format != nullptr) type.format = tensor.format;
      check_format(type.format);
      type.elements();
      outputs[position] = std::move(type);
    } catch (const Error& error) {
      throw error.within(fmt::format("output {}", position));
    }
  }

  std::vector<TensorType> outputs;

 private:
  void finish() override {
    for (size_t at = 0; at < outputs.size(); ++at) {
      if (outputs[at].dtype == DType::Undefined) fail("it gave output {} no type", at);
    }
  }
};

}  // namespace

NodeContext::NodeContext(const Query& query, const Soc& soc)
    : query_(query),
      soc_(soc),
      soc_version_(soc.name),
      node_{.size = sizeof(OmcNode),
            .op = query.op.c_str(),
            .input_count = static_cast<uint32_t>(query.inputs.size()),
            .output_count = static_cast<uint32_t>(query.outputs.size()),
            .soc_version = soc_version_.c_str(),
            .cube_cores = soc.cube_cores,
            .vector_cores = soc.vector_cores,
            .cpu_cores = soc.cpu_cores} {}

const OmcTensor* NodeContext::show(const std::vector<TensorType>& types, uint32_t position) {
  if (position >= types.size() || types[position].dtype == DType::Undefined) return nullptr;
  const TensorType& type = types[position];
  auto& [dtype, view] = tensors_.try_emplace(&type, ShownTensor{name_of(type.dtype)}).first->second;
  view = {sizeof view, dtype.c_str(), type.format.c_str(), type.shape.data(), type.shape.size(), type.bytes()};
  return &view;
}

const OmcAttr* NodeContext::attr(std::string_view name) {
  const auto found =
      std::find_if(query_.attrs.begin(), query_.attrs.end(), [&](const Attr& a) { return a.name == name; });
  if (found == query_.attrs.end()) return nullptr;
  const auto [place, is_new] = attrs_.try_emplace(found->name);
  ShownAttr& shown = place->second;
  if (is_new) std::visit([&](const auto& value) { fill(shown, value); }, found->value);
  shown.view.size = sizeof(OmcAttr);
  shown.view.ints = data_or_null(shown.ints);
  shown.view.floats = data_or_null(shown.floats);
  shown.view.strings = data_or_null(shown.strings);
  shown.view.string_sizes = data_or_null(shown.string_sizes);
  return &shown.view;
}

void NodeContext::run(const Path& plugin, std::string_view name, Callback callback) {
  try {
    call([&](const OmcApi* api) { return callback.function(api, this, callback.user); });
    finish();
  } catch (const Error& error) {
    throw error.within(fmt::format("plugin {}: {} of {} failed", quote(plugin.native()), name, quote(query_.op)));
  }
}

std::vector<TensorType> Operator::infer(const Query& query, const Soc& soc) const {
  Inference inference(query, soc);
  inference.run(plugin, "InferShape", infer_shape);
  return std::move(inference.outputs);
}

}  // namespace omc::plugin
