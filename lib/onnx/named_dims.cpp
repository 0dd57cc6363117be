#include "onnx/named_dims.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "onnx/call.h"
#include "support/text.h"

namespace omc::onnx_import {
namespace {

constexpr int64_t kOpen = -1;

using Names = std::set<std::string_view>;

struct Term {
  bool subtracted = false;
  std::vector<std::string_view> factors;  // names and numbers
};

// PyTorch names a dim that follows from others by its formula, as in "2*past + 1". A minus counts only between blanks,
// since "batch-size" is a name. Any other formula is one name as a whole.
std::vector<Term> terms_of(std::string_view symbol) {
  if (symbol.find_first_of("()/") != std::string_view::npos) return {{false, {symbol}}};
  constexpr std::string_view kMinus = " - ";
  std::vector<Term> terms;
  for (std::string_view rest : split(symbol, '+')) {
    for (bool subtracted = false;; subtracted = true) {
      const size_t minus = rest.find(kMinus);
      Term& term = terms.emplace_back(Term{subtracted});
      for (const std::string_view factor : split(rest.substr(0, minus), '*')) term.factors.push_back(trim(factor));
      if (std::find(term.factors.begin(), term.factors.end(), "") != term.factors.end()) return {{false, {symbol}}};
      if (minus == std::string_view::npos) break;
      rest.remove_prefix(minus + kMinus.size());
    }
  }
  return terms;
}

std::vector<std::string_view> names_in(std::string_view symbol) {
  std::vector<std::string_view> names;
  for (const Term& term : terms_of(symbol)) {
    for (const std::string_view factor : term.factors) {
      if (!parse_signed(factor)) names.push_back(factor);
    }
  }
  return names;
}

void add_names(const std::vector<ValueInfo>& values, Names& names) {
  for (const ValueInfo& value : values) {
    for (size_t at = 0; value.dims && at < value.dims->size(); ++at) {
      const Dim& dim = (*value.dims)[at];
      if (!has_name(dim) || !names.insert(dim.symbol).second) continue;
      for (const std::string_view name : names_in(dim.symbol)) names.insert(name);
    }
  }
}

// A name may hold colons, so the size starts after the last one.
std::pair<std::string_view, int64_t> parse_entry(std::string_view entry, const Names& known, bool has_gears) {
  const size_t colon = entry.rfind(':');
  if (colon == std::string_view::npos)
    fail(R"(expected NAME:SIZE with ; between dims, as in --dims="batch:2;past:255")");
  const std::string_view name = trim(entry.substr(0, colon));
  if (!known.contains(name)) {
    if (name.find(',') != std::string_view::npos) fail("expected ; between dims, found a comma");
    fail("no dim is named {}{}", quote(name),
         did_you_mean(name, std::vector<std::string_view>(known.begin(), known.end())));
  }
  const std::string_view text = trim(entry.substr(colon + 1));
  const std::optional<int64_t> size = parse_signed(text);
  if (!size || *size < kOpen) fail("{} is no size", quote(text));
  if (size == kOpen && !has_gears)
    fail("-1 needs the sizes in --dynamic_batch_size, --dynamic_image_size or --dynamic_dims");
  return {name, *size};
}

}  // namespace

NamedDims::NamedDims(const Body& graph, std::string_view flag, bool has_gears) {
  if (flag.empty()) return;
  Names of_inputs;
  add_names(graph.inputs, of_inputs);
  // The stored shapes of a custom operator's outputs may have names of their own.
  Names known = of_inputs;
  add_names(graph.value_info, known);
  add_names(graph.outputs, known);
  std::vector<std::string> errors;
  for (const std::string_view entry : split(flag, ';')) {
    try {
      if (!trim(entry).empty() && !sizes_.emplace(parse_entry(entry, known, has_gears)).second)
        fail("the dim is named twice");
    } catch (const Error& error) {
      errors.push_back(fmt::format("--dims entry {}: {}", quote(trim(entry)), error.what()));
    }
  }
  if (errors.empty()) return;
  errors.push_back(of_inputs.empty() ? "the model's inputs have no named dims; drop the flag, or use --input_shape"
                                     : "the named dims of the model's inputs are " +
                                           list_names({of_inputs.begin(), of_inputs.end()}));
  throw Error(std::move(errors));
}

std::optional<int64_t> NamedDims::size_of(const Dim& dim) const {
  if (dim.size || sizes_.empty() || !has_name(dim)) return dim.size;
  if (const auto given = sizes_.find(dim.symbol); given != sizes_.end()) return given->second;
  int64_t sum = 0;
  for (const Term& term : terms_of(dim.symbol)) {
    int64_t value = term.subtracted ? -1 : 1;
    for (const std::string_view factor : term.factors) {
      const auto given = sizes_.find(factor);
      const std::optional<int64_t> number = given != sizes_.end() ? given->second : parse_signed(factor);
      if (!number || (given != sizes_.end() && number == kOpen)) return number;
      value = times(value, *number);
    }
    sum = plus(sum, value);
  }
  if (sum < 0) fail("with these --dims, its dim {} is {}", quote(dim.symbol), sum);
  return sum;
}

std::optional<Shape> NamedDims::shape_of(const ValueInfo& value) const {
  if (!value.dims) return std::nullopt;
  Shape shape;
  for (const Dim& dim : *value.dims) {
    const std::optional<int64_t> size = size_of(dim);
    if (!size) return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

std::optional<std::string> NamedDims::suggestion(const std::vector<const ValueInfo*>& inputs) const {
  std::vector<std::string> entries;
  Names listed;
  const auto add = [&](std::string_view name, int64_t size) {
    if (listed.insert(name).second) entries.push_back(fmt::format("{}:{}", printable(name), size));
  };
  for (const auto& [name, size] : sizes_) add(name, size);
  for (const ValueInfo* input : inputs) {
    if (!input->dims) return std::nullopt;
    for (const Dim& dim : *input->dims) {
      if (dim.size || sizes_.contains(dim.symbol)) continue;
      if (!has_name(dim) || dim.symbol.find(';') != std::string::npos) return std::nullopt;
      for (const std::string_view name : names_in(dim.symbol)) add(name, 1);
    }
  }
  return join(entries, ";");
}

std::string shape_entry(std::string_view name, const Shape& shape) {
  return fmt::format("{}:{}", name, fmt::join(shape, ","));
}

std::string input_shape_with_dims(const Body& graph, std::string_view input_shape, std::string_view dims) {
  std::vector<std::string> entries;
  Names given;
  for (const std::string_view entry : split(input_shape, ';')) {
    if (trim(entry).empty()) continue;
    entries.emplace_back(entry);
    given.insert(trim(entry.substr(0, entry.rfind(':'))));
  }
  const NamedDims named(graph, dims, true);
  for (const ValueInfo& input : graph.inputs) {
    const std::optional<Shape> shape = named.shape_of(input);
    if (given.contains(input.name) || !shape || std::none_of(input.dims->begin(), input.dims->end(), has_name))
      continue;
    entries.push_back(shape_entry(input.name, *shape));
  }
  return join(entries, ";");
}

std::string without_open_dims(const Body& graph, std::string_view dims) {
  const NamedDims named(graph, dims, true);
  std::vector<std::string> entries;
  for (const auto& [name, size] : named.sizes()) {
    if (size != kOpen) entries.push_back(fmt::format("{}:{}", name, size));
  }
  return join(entries, ";");
}

}  // namespace omc::onnx_import
