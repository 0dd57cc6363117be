// A constant's descriptor has two forms of the tensor: the origin, as atc's graph had it, and the stored one. It does
// not say how the ONNX tensor became the origin, nor which axes a short origin shape lacks, so the few ways are listed.
#include "refit/method.h"

#include <algorithm>

#include "onnx/numbers.h"
#include "support/text.h"

namespace omc::refit {
namespace {

constexpr std::string_view kImageAxes = "NCHW";

bool names_image_axes(std::string_view format) {
  return std::is_permutation(format.begin(), format.end(), kImageAxes.begin(), kImageAxes.end());
}

Transposition reorder(const Shape& shape, std::string_view from, std::string_view to) {
  Transposition step{shape, {}};
  for (const char axis : to) step.order.push_back(static_cast<int64_t>(from.find(axis)));
  return step;
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Shape with_ones(Shape shape, size_t before, size_t rank) {
  shape.insert(shape.begin(), before, 1);
  shape.resize(rank, 1);
  return shape;
}

struct Origin {
  Shape shape;
  std::string format;
};

Origin origin_of(const om::TensorDesc& desc, const Use& use) {
  const auto* shape = find_attr<Shape>(desc.attrs, "origin_shape");
  const auto* format = find_attr<std::string>(desc.attrs, "origin_format");
  return {shape != nullptr ? *shape : use.shape.value_or(desc.type.shape), format != nullptr ? *format : "ND"};
}

// The layout's name may end in the number of groups, as in "FRACTAL_Z:96". Newer files also have it in an attribute.
int64_t groups_of(const om::TensorDesc& desc) {
  const std::vector<std::string_view> parts = split(desc.type.format, ':');
  const auto number = attr_or<int64_t>(desc.attrs, "format_for_int");
  const int64_t groups = parts.size() > 1 ? parse_signed(parts[1]).value_or(1) : number >> 8 & 0xFFFF;
  return std::max<int64_t>(groups, 1);
}

// The ways from the tensor that the node reads to the origin. Nothing stands for keeping the order of the elements.
std::vector<std::optional<Transposition>> ways_to_origin(const Use& use, const Origin& origin) {
  if (!use.shape) return {std::nullopt};
  const Shape dims = without_ones(*use.shape);
  std::optional<Transposition> moved;
  if (use.shape->size() == kImageAxes.size() && names_image_axes(origin.format) && origin.format != kImageAxes) {
    moved = reorder(*use.shape, kImageAxes, origin.format);
  } else if (dims.size() == 2) {
    moved = {dims, {1, 0}};
  }
  if (!moved || without_ones(moved->result()) != without_ones(origin.shape)) return {std::nullopt};
  if (dims == without_ones(origin.shape)) return {std::nullopt, moved};
  return {moved, std::nullopt};
}

struct Storage {
  std::optional<Transposition> to_image_axes;
  std::optional<BlockedLayout> layout;
};

// The ways from the origin to the stored form.
std::vector<Storage> ways_to_store(const Origin& origin, const om::TensorDesc& desc, uint64_t elements) {
  const std::string_view format = std::string_view(desc.type.format).substr(0, desc.type.format.get().find(':'));
  const Shape& stored = desc.type.shape;
  if (format == "ND" || format == origin.format || names_image_axes(format)) {
    return std::vector<Storage>(desc.type.elements() == elements ? 1 : 0);
  }
  std::vector<Storage> ways;
  const auto add_matrix = [&](const Shape& shape) {
    if (auto layout = matrix_layout(format, shape, stored)) ways.push_back({std::nullopt, std::move(layout)});
  };
  const auto add_image = [&](const Shape& shape, std::string_view axes) {
    const Transposition step = reorder(shape, axes, kImageAxes);
    if (auto layout = image_layout(format, step.result(), groups_of(desc), stored)) {
      ways.push_back({axes == kImageAxes ? std::nullopt : std::optional(step), std::move(layout)});
    }
  };
  const size_t rank = origin.shape.size();
  add_matrix(rank < 2 ? with_ones(origin.shape, 1, 2) : origin.shape);
  if (rank > 2) add_matrix({origin.shape[0], static_cast<int64_t>(elements) / origin.shape[0]});

  const size_t full = kImageAxes.size();
  const std::string_view axes = names_image_axes(origin.format) ? origin.format : kImageAxes;
  if (rank == full) add_image(origin.shape, axes);
  if (rank >= full) return ways;
  add_image(with_ones(origin.shape, 1, full), kImageAxes);  // a vector holds channels
  add_image(with_ones(origin.shape, 0, full), kImageAxes);
  add_image(with_ones(origin.shape, full - rank, full), axes);
  if (rank == 2) add_image(with_ones(origin.shape, 2, full), "HWCN");  // the right side of a matrix product
  return ways;
}

}  // namespace

std::vector<Method> fitting_methods(const Recipe& recipe, const om::TensorDesc& constant) {
  const Use& pattern = recipe.pattern();
  const DType from = pattern.before->type.dtype;
  const DType to = constant.type.dtype;
  const bool converts = onnx_import::is_real(from) ? onnx_import::is_real(to) : from == to && bits_of(to) == 8;
  const Origin origin = origin_of(constant, pattern);
  if (!converts || pattern.elements() == 0) return {};
  if (TensorType{DType::Uint8, origin.shape}.known_bytes() != pattern.elements()) return {};

  std::vector<Method> methods;
  const std::vector<Storage> storages = ways_to_store(origin, constant, pattern.elements());
  for (const std::optional<Transposition>& to_origin : ways_to_origin(pattern, origin)) {
    for (const Storage& storage : storages) {
      Method method{&recipe, false, to, pattern.transpositions, storage.layout, constant.type.bytes()};
      if (to_origin) method.transpositions.push_back(*to_origin);
      if (storage.to_image_axes) method.transpositions.push_back(*storage.to_image_axes);
      methods.push_back(method);
      method.scales_bias_first = true;
      if (recipe.formula == Formula::FoldedBias && recipe.tensor != nullptr) methods.push_back(std::move(method));
    }
  }
  return methods;
}

}  // namespace omc::refit
