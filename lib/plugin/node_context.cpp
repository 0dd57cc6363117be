#include "plugin/node_context.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace omc::plugin {
namespace {

template <typename T>
constexpr uint32_t kAttrKind = std::is_same_v<T, int64_t>                ? OMC_ATTR_INTS
                               : std::is_same_v<T, float>                ? OMC_ATTR_FLOATS
                               : std::is_same_v<T, bool>                 ? OMC_ATTR_BOOLS
                               : std::is_same_v<T, std::string>          ? OMC_ATTR_STRINGS
                               : std::is_same_v<T, std::vector<int64_t>> ? OMC_ATTR_INT_LISTS
                                                                         : OMC_ATTR_OTHER;

template <typename Shown, typename T>
void add_item(Shown& shown, const T& item) {
  if constexpr (std::is_integral_v<T>) shown.ints.push_back(item);
  if constexpr (std::is_arithmetic_v<T>) shown.floats.push_back(static_cast<float>(item));
  if constexpr (std::is_same_v<T, std::string>) {
    shown.strings.push_back(item.c_str());
    shown.sizes.push_back(item.size());
  }
  if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
    shown.int_lists.push_back(item.data());
    shown.sizes.push_back(item.size());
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

class Inference : public OperatorContext {
 public:
  Inference(const Query& query, const Soc& soc) : OperatorContext(query, soc), outputs(query.outputs.size()) {}

  void set_output(uint32_t position, const OmcTensor& tensor) override {
    if (position >= outputs.size()) {
      fail("it set output {}, but the node has {}", position, count_of(outputs.size(), "output"));
    }
    if (tensor.dims == nullptr && tensor.rank != 0) fail("output {}: `dims` is null", position);
    within(fmt::format("output {}", position), [&] {
      TensorType type{dtype_named(text_of(tensor.dtype)), {tensor.dims, tensor.dims + tensor.rank}};
      if (tensor.format != nullptr) type.format = tensor.format;
      check_format(type.format);
      type.elements();
      outputs[position] = std::move(type);
    });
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
            .cpu_cores = soc.cpu_cores,
            .has_sync_address = soc.family.ffts_plus} {}

const OmcTensor* NodeContext::show(const std::vector<TensorType>& types, size_t position) {
  if (position >= types.size() || types[position].dtype == DType::Undefined) return nullptr;
  const TensorType& type = types[position];
  auto& [dtype, view] = tensors_.try_emplace(&type, ShownTensor{name_of(type.dtype)}).first->second;
  view = {sizeof view,       dtype.c_str(),     type.format.get().c_str(),
          type.shape.data(), type.shape.size(), type.known_bytes().value_or(0)};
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
  shown.view.string_sizes = shown.strings.empty() ? nullptr : shown.sizes.data();
  shown.view.int_lists = data_or_null(shown.int_lists);
  shown.view.int_list_sizes = shown.int_lists.empty() ? nullptr : shown.sizes.data();
  return &shown.view;
}

const Blob* Query::small_constant(uint32_t position) const {
  if (position >= constants.size() || !constants[position]) return nullptr;
  const Blob& values = *constants[position];
  // A constant that still lies in the weights of a compiled model has no bytes here.
  return values.size() <= OMC_MOST_CONSTANT_BYTES && values.size() == inputs[position].known_bytes() ? &values
                                                                                                     : nullptr;
}

void OperatorContext::note(Detail detail) {
  if (std::find(read_.begin(), read_.end(), detail) == read_.end()) read_.push_back(detail);
}

const char* OperatorContext::node_name() {
  note(kNodeName);
  return NodeContext::node_name();
}

const void* OperatorContext::input_data(uint32_t position) {
  if (position >= query_.inputs.size()) return nullptr;
  note(position);
  const Blob* values = query_.small_constant(position);
  if (values == nullptr) return nullptr;
  if (!constants_.contains(position)) constants_[position] = values->read();
  return constants_[position].data();
}

Details OperatorContext::run(const Path& plugin, std::string_view name, Callback callback) {
  const std::string culprit = fmt::format("plugin {}: {} of {}", quote(plugin.native()), name, quote(query_.op));
  within(culprit + " failed", [&] {
    // Whoever catches an Error adds the node's name, but nothing catches a Crash.
    run_guarded(fmt::format("node {}: {}", quote(query_.name), culprit), Role::Operator,
                [&] { call([&](const OmcApi* api) { return callback.function(api, this, callback.user); }); });
    finish();
  });
  return read_;
}

Answer<std::vector<TensorType>> Operator::infer(const Query& query, const Soc& soc) const {
  Inference inference(query, soc);
  Details read = inference.run(plugin, "InferShape", infer_shape);
  return {std::move(inference.outputs), std::move(read)};
}

}  // namespace omc::plugin
