// The types of the inputs, from --input_shape, --dims and --input_format.
#include <algorithm>

#include "onnx/interface.h"
#include "onnx/named_dims.h"
#include "support/text.h"

namespace omc::onnx_import {
namespace {

constexpr size_t kMostInputsShown = 12;
constexpr size_t kMostNamed = 3;  // inputs or dims in one sentence

using GivenShapes = std::map<std::string_view, Shape>;

bool is_static(const ValueInfo& input) {
  return input.dims && std::all_of(input.dims->begin(), input.dims->end(), [](const Dim& dim) { return dim.size; });
}

// "'image' float32[batch, 3, ?, ?]".
std::string describe(const ValueInfo& input) {
  if (!input.dims) return fmt::format("{} {} of unknown rank", quote(input.name), name_of(input.dtype));
  std::vector<std::string> dims;
  for (const Dim& dim : *input.dims) {
    dims.push_back(dim.size ? std::to_string(*dim.size) : dim.symbol.empty() ? "?" : printable(dim.symbol));
  }
  return fmt::format("{} {}[{}]", quote(input.name), name_of(input.dtype), join(dims, ", "));
}

// The entry for one input, with 1 for each dim that nothing fixes.
std::string suggested_entry(const ValueInfo& input, const GivenShapes& given) {
  Shape shape;
  for (const Dim& dim : input.dims.value_or(std::vector<Dim>(1))) shape.push_back(dim.size.value_or(1));
  return shape_entry(printable(input.name), given.contains(input.name) ? given.at(input.name) : shape);
}

std::string shell_quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (std::string_view("\"$`\\").find(c) != std::string_view::npos) quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

// The model's real inputs, those with open dims first, and a flag to paste.
std::string advice(const Body& graph, const GivenShapes& given) {
  if (graph.inputs.empty()) return "the model has no inputs, so drop the flag";
  std::vector<const ValueInfo*> inputs;
  for (const ValueInfo& input : graph.inputs) inputs.push_back(&input);
  const auto fixed = std::stable_partition(inputs.begin(), inputs.end(), [](auto* i) { return !is_static(*i); });
  std::vector<std::string> described;
  std::vector<std::string> entries;
  for (const ValueInfo* input : inputs) {
    const bool shown = described.size() < kMostInputsShown;
    described.push_back(describe(*input));
    if (!is_static(*input) || given.contains(input->name) || (fixed == inputs.begin() && shown)) {
      entries.push_back(suggested_entry(*input, given));
    }
  }
  return fmt::format("the model's inputs are {}; put your sizes into --input_shape={}",
                     join(shortened(described, kMostInputsShown), ", "), shell_quoted(join(entries, ";")));
}

// The error for the inputs that have no shape. --dims is the shorter flag, so it comes first if it would do.
std::string missing_shapes(const Body& graph, const std::vector<const ValueInfo*>& open, const GivenShapes& known,
                           const std::optional<std::string>& dims) {
  std::vector<std::string> names;
  for (const ValueInfo* input : open) names.push_back(input->name);
  return fmt::format(
      "omc needs static shapes, and there is none for {} {}: {}{}", open.size() == 1 ? "input" : "inputs",
      list_names(names, kMostNamed),
      dims ? fmt::format("put your sizes into --dims={}. Or give whole shapes: ", shell_quoted(*dims)) : "",
      advice(graph, known));
}

Shape parse_dims(std::string_view text, bool has_gears) {
  Shape shape;
  if (text.empty()) return shape;
  for (std::string_view dim : split(text, ',')) {
    dim = trim(dim);
    const std::optional<int64_t> size = parse_signed(dim);
    if (dim.find('~') != std::string_view::npos || (size && *size < (has_gears ? -1 : 0))) {
      fail(
          "{} asks for a dynamic shape, and omc supports only static ones: write -1, and list the sizes in "
          "--dynamic_batch_size, --dynamic_image_size or --dynamic_dims",
          quote(dim));
    }
    if (!size) fail("{} is no size", quote(dim));
    shape.push_back(*size);
  }
  return shape;
}

// Names may hold colons, so the dims start after the last one.
void parse_entry(std::string_view entry, const std::map<std::string_view, const ValueInfo*>& inputs, bool has_gears,
                 GivenShapes& given) {
  const size_t colon = entry.rfind(':');
  if (colon == std::string_view::npos) fail("expected NAME:DIM,DIM,... with ; between inputs");
  const std::string_view name = trim(entry.substr(0, colon));
  const auto input = inputs.find(name);
  if (input == inputs.end()) {
    std::vector<std::string_view> names;
    for (const auto& [known, info] : inputs) names.push_back(known);
    fail("there is no input {}{}", quote(name), did_you_mean(name, names));
  }
  const Shape shape = parse_dims(trim(entry.substr(colon + 1)), has_gears);
  if (const auto& dims = input->second->dims; dims && dims->size() != shape.size()) {
    fail("it has {}, and the input has {}", count_of(shape.size(), "dim"), dims->size());
  }
  if (!given.emplace(name, shape).second) fail("the input is named twice");
}

GivenShapes parse_input_shape(const Body& graph, std::string_view flag, bool has_gears = false) {
  std::map<std::string_view, const ValueInfo*> inputs;
  for (const ValueInfo& input : graph.inputs) inputs.emplace(input.name, &input);
  GivenShapes given;
  std::vector<std::string> errors;
  for (const std::string_view entry : split(flag, ';')) {
    try {
      if (!trim(entry).empty()) parse_entry(entry, inputs, has_gears, given);
    } catch (const Error& error) {
      errors.push_back(fmt::format("--input_shape entry {}: {}", quote(trim(entry)), error.what()));
    }
  }
  if (errors.empty()) return given;
  errors.push_back(advice(graph, given));
  throw Error(std::move(errors));
}

// A layout describes only the inputs that have its rank.
std::string format_for(std::string_view flag, size_t rank) {
  const std::string_view format = flag.empty() ? "NCHW" : flag;
  return std::string(format != "ND" && format.size() == rank ? format : "ND");
}

void learn_dims(const ValueInfo& input, const Shape& shape, const NamedDims& named, ModelInputs& inputs) {
  for (size_t i = 0; input.dims && i < shape.size(); ++i) {
    const Dim& dim = (*input.dims)[i];
    if (dim.size && *dim.size != shape[i]) {
      inputs.changes.push_back(fmt::format("dim {} of {} from {} to {}", i, quote(input.name), *dim.size, shape[i]));
    }
    if (!has_name(dim)) continue;
    if (const std::optional<int64_t> by_name = named.size_of(dim); by_name && *by_name != shape[i]) {
      fail("its dim {} is {} by --input_shape, but {} by --dims; correct one", quote(dim.symbol), shape[i], *by_name);
    }
    std::optional<int64_t>& size = inputs.symbols.emplace(dim.symbol, shape[i]).first->second;
    if (size != shape[i]) size.reset();
  }
}

}  // namespace

std::string ModelInputs::note_on_changes() const {
  return fmt::format(
      "--input_shape changes {}, which the model fixes. Its nodes may rely on the old size, as a Reshape to a constant "
      "shape does; export the model with the size that you need, or with that dim left open",
      join(shortened(changes, kMostNamed), ", "));
}

std::optional<TensorType> ModelInputs::stored_type(const ValueInfo& info) const {
  if (overridden() || info.dtype == DType::Undefined || !info.dims) return std::nullopt;
  TensorType type{info.dtype};
  for (const Dim& dim : *info.dims) {
    const auto symbol = symbols.find(dim.symbol);
    const std::optional<int64_t> size = symbol == symbols.end() ? dim.size : symbol->second;
    if (!size) return std::nullopt;
    type.shape.push_back(*size);
  }
  return type;
}

OpenInputs open_inputs(const Body& graph, const InterfaceFlags& flags, std::string_view typed_dims) {
  const GivenShapes given = parse_input_shape(graph, flags.input_shape, true);
  std::vector<const ValueInfo*> missing;
  for (const ValueInfo& input : graph.inputs) {
    if (!input.unsupported.empty()) fail("input {}: it has {}", quote(input.name), input.unsupported);
    if (!given.contains(input.name) && !is_static(input)) missing.push_back(&input);
  }
  if (!missing.empty()) {
    const auto dims = typed_dims.empty() ? std::nullopt : NamedDims(graph, typed_dims, true).suggestion(missing);
    throw Error(missing_shapes(graph, missing, given, dims));
  }
  std::map<std::string_view, size_t> places;  // of the entries in the flag
  for (const std::string_view entry : split(flags.input_shape, ';'))
    places.emplace(trim(entry.substr(0, entry.rfind(':'))), places.size());
  OpenInputs open{.given = given.size()};
  std::vector<size_t> ranks;
  for (const ValueInfo& input : graph.inputs) {
    const auto found = given.find(input.name);
    TensorType type{input.dtype, found != given.end() ? found->second : Shape()};
    if (found == given.end()) {
      for (const Dim& dim : *input.dims) type.shape.push_back(*dim.size);
    }
    type.format = format_for(flags.input_format, type.shape.size());
    open.order.push_back(open.inputs.size());
    open.inputs.push_back({input.name, std::move(type)});
    ranks.push_back(found != given.end() ? places.at(input.name) : SIZE_MAX);
  }
  std::ranges::stable_sort(open.order, {}, [&](size_t at) { return ranks[at]; });
  return open;
}

ModelInputs choose_inputs(const Body& graph, const InterfaceFlags& flags, graph::Problems& problems) {
  const std::string& format = flags.input_format;
  if (!format.empty() && format != "NCHW" && format != "NCDHW" && format != "ND") {
    fail("--input_format is {}; for an ONNX model it is NCHW, NCDHW or ND", quote(format));
  }
  const GivenShapes given = parse_input_shape(graph, flags.input_shape);
  const NamedDims named(graph, flags.dims);
  ModelInputs inputs{.symbols = {named.sizes().begin(), named.sizes().end()}};
  GivenShapes known = given;
  std::vector<const ValueInfo*> open;
  for (const ValueInfo& input : graph.inputs) {
    std::optional<TensorType>& result = inputs.types.emplace_back();
    const auto found = given.find(input.name);
    try {
      if (!input.unsupported.empty()) fail("it has {}", input.unsupported);
      const std::optional<Shape> shape = found != given.end() ? found->second : named.shape_of(input);
      if (!shape) {
        open.push_back(&input);
        continue;
      }
      if (!is_static(input)) known.emplace(input.name, *shape);
      TensorType type{input.dtype, *shape, format_for(format, shape->size())};
      type.bytes();
      learn_dims(input, type.shape, named, inputs);
      result = std::move(type);
    } catch (const Error& error) {
      problems.in_file(fmt::format("input {}: {}", quote(input.name), error.what()));
    }
  }
  if (!open.empty()) problems.in_file(missing_shapes(graph, open, known, named.suggestion(open)));
  return inputs;
}

}  // namespace omc::onnx_import
