// The rules of operators that slide a window over images and signals, or resample them.
#include <algorithm>
#include <cmath>

#include "onnx/rules.h"

namespace omc::onnx_import {
namespace {

Ints checked_list(std::string_view name, Ints values, size_t count, int64_t least) {
  expect_count(name, values.size(), count);
  if (std::any_of(values.begin(), values.end(), [&](int64_t value) { return value < least; })) {
    fail("'{}' is {}; expected values of {} or more", name, to_string(values), least);
  }
  return values;
}

// Without the attribute, every value is the least one.
Ints list_attr(const Call& call, std::string_view name, size_t count, int64_t least) {
  const auto* values = call.find<Ints>(name);
  return values != nullptr && !values->empty() ? checked_list(name, *values, count, least) : Ints(count, least);
}

// The attributes that convolutions and pools share, per spatial axis.
class Window {
 public:
  Window(const Call& call, const Ints& kernel, size_t axes)
      : extents_(checked_list("kernel_shape", kernel, axes, 1)),
        strides_(list_attr(call, "strides", axes, 1)),
        pads_(list_attr(call, "pads", 2 * axes, 0)),
        round_up_(call.int_attr("ceil_mode", 0) != 0) {
    const Ints dilations = list_attr(call, "dilations", axes, 1);
    for (size_t i = 0; i < axes; ++i) extents_[i] = plus(times(extents_[i] - 1, dilations[i]), 1);
    const std::string_view mode = call.string_attr("auto_pad", "");
    same_ = mode == "SAME_UPPER" || mode == "SAME_LOWER";
    if (mode.empty() || mode == "NOTSET") return;
    if (!same_ && mode != "VALID") {
      fail("'auto_pad' is {}; expected NOTSET, SAME_UPPER, SAME_LOWER or VALID", quote(mode));
    }
    if (!same_ && pads_ != Ints(2 * axes, 0)) fail("it has both 'pads' and the 'auto_pad' VALID, which means none");
    pads_.assign(2 * axes, 0);
  }

  // How many windows fit along a dim.
  int64_t positions(size_t axis, int64_t dim) const {
    const int64_t stride = strides_[axis];
    if (same_) return plus(dim, stride - 1) / stride;
    const int64_t room = plus(plus(dim, padding(axis)) - extents_[axis], round_up_ ? stride - 1 : 0);
    if (room < 0) {
      fail("a window of {} does not fit a dim of {} with {} of padding", extents_[axis], dim, padding(axis));
    }
    // Rounding up adds no window that would start in the padding at the end.
    const bool starts_outside = round_up_ && room / stride * stride >= dim + pads_[axis];
    return room / stride + (starts_outside ? 0 : 1);
  }

  // The dim that `dim` windows cover, for the transposed operators.
  int64_t covered(size_t axis, int64_t dim, int64_t extra) const {
    const int64_t whole = plus(plus(times(dim - 1, strides_[axis]), extents_[axis]), extra);
    return same_ ? std::min(whole, times(dim, strides_[axis])) : plus(whole, -padding(axis));
  }

  Shape slide_over(const Shape& x, int64_t channels) const {
    Shape shape{x[0], channels};
    for (size_t axis = 0; axis + 2 < x.size(); ++axis) shape.push_back(positions(axis, x[axis + 2]));
    return shape;
  }

 private:
  int64_t padding(size_t axis) const { return plus(pads_[axis], pads_[extents_.size() + axis]); }

  Ints extents_;
  Ints strides_;
  Ints pads_;
  bool round_up_;
  bool same_ = false;
};

Window window_of_weights(const Call& call, size_t weights) {
  const Shape& w = call.shape_of_rank(weights, call.shape_of_least_rank(0, 3).size());
  const Ints kernel(w.begin() + 2, w.end());
  if (const auto* stated = call.find<Ints>("kernel_shape"); stated != nullptr && *stated != kernel) {
    fail("'kernel_shape' is {}, and its weights have the shape {}", to_string(*stated), to_string(w));
  }
  return {call, kernel, kernel.size()};
}

void expect_channels(const Call& call, int64_t channels) {
  if (call.shape(0)[1] != channels) {
    fail("input {} is {}, and the weights are for {}", quote(call.input(0).name), to_string(call.type(0)),
         count_of(channels, "channel"));
  }
}

int64_t group_of(const Call& call) { return call.find<int64_t>("group") != nullptr ? call.positive_attr("group") : 1; }

Shape convolved(const Call& call, size_t weights) {
  const Window window = window_of_weights(call, weights);
  expect_channels(call, times(call.shape(weights)[1], group_of(call)));
  return window.slide_over(call.shape(0), call.shape(weights)[0]);
}

Types conv(const Call& call) { return {{call.dtype(0), convolved(call, 1)}}; }

Types conv_integer(const Call& call) { return {{DType::Int32, convolved(call, 1)}}; }

Types quantized_conv(const Call& call) { return {{call.dtype(7), convolved(call, 3)}}; }

Types conv_transpose(const Call& call) {
  const Window window = window_of_weights(call, 1);
  const Shape& x = call.shape(0);
  expect_channels(call, call.shape(1)[0]);
  Shape shape{x[0], times(call.shape(1)[1], group_of(call))};
  const size_t axes = x.size() - 2;
  if (const auto* stated = call.find<Ints>("output_shape"); stated != nullptr && !stated->empty()) {
    if (stated->size() != x.size()) expect_count("output_shape", stated->size(), axes);
    shape.insert(shape.end(), stated->end() - static_cast<ptrdiff_t>(axes), stated->end());
  } else {
    const Ints extra = list_attr(call, "output_padding", axes, 0);
    for (size_t axis = 0; axis < axes; ++axis) shape.push_back(window.covered(axis, x[axis + 2], extra[axis]));
  }
  return {{call.dtype(0), shape}};
}

Window pool_window(const Call& call) {
  return {call, call.required<Ints>("kernel_shape"), call.shape_of_least_rank(0, 3).size() - 2};
}

Types pool(const Call& call) {
  const Window window = pool_window(call);
  const Shape shape = window.slide_over(call.shape(0), call.shape(0)[1]);
  return {{call.dtype(0), shape}, {DType::Int64, shape}};
}

Types global_pool(const Call& call) {
  Shape shape = call.shape_of_least_rank(0, 2);
  std::fill(shape.begin() + 2, shape.end(), 1);
  return {{call.dtype(0), shape}};
}

Types max_unpool(const Call& call) {
  const Window window = pool_window(call);
  Shape shape = call.shape(0);
  if (call.has(2)) return {{call.dtype(0), checked_list("output_shape", call.ints(2), shape.size(), 0)}};
  for (size_t axis = 2; axis < shape.size(); ++axis) shape[axis] = window.covered(axis - 2, shape[axis], 0);
  return {{call.dtype(0), shape}};
}

Types col2im(const Call& call) {
  const Shape& x = call.shape_of_rank(0, 3);
  const Ints image = call.ints(1);
  Shape shape{x[0], divided(x[1], product(checked_list("block_shape", call.ints(2), image.size(), 1)))};
  shape.insert(shape.end(), image.begin(), image.end());
  return {{call.dtype(0), shape}};
}

Types max_roi_pool(const Call& call) {
  const Ints size = checked_list("pooled_shape", call.required<Ints>("pooled_shape"), 2, 1);
  return {{call.dtype(0), {call.shape_of_rank(1, 2)[0], call.shape_of_rank(0, 4)[1], size[0], size[1]}}};
}

Types roi_align(const Call& call) {
  return {{call.dtype(0),
           {call.shape_of_rank(1, 2)[0], call.shape_of_rank(0, 4)[1], call.int_attr("output_height", 1),
            call.int_attr("output_width", 1)}}};
}

Types grid_sample(const Call& call) {
  const Shape& x = call.opset < 20 ? call.shape_of_rank(0, 4) : call.shape_of_least_rank(0, 3);
  const Shape& grid = call.shape_of_rank(1, x.size());
  Shape shape{x[0], x[1]};
  shape.insert(shape.end(), grid.begin() + 1, grid.end() - 1);
  return {{call.dtype(0), shape}};
}

Types affine_grid(const Call& call) {
  Shape shape = call.ints(1);
  if (shape.size() != 5) expect_count("size", shape.size(), 4);
  shape.erase(shape.begin() + 1);
  shape.push_back(std::ssize(shape) - 1);
  return {{call.dtype(0), shape}};
}

// In single precision, as runtimes compute it: 10 * 0.7f is 7.
Types scaled(const Call& call, const std::vector<size_t>& axes, const std::vector<double>& scales) {
  expect_count("scales", scales.size(), axes.size());
  Shape shape = call.shape(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    if (!(scales[i] > 0)) fail("a scale is {}; expected more than 0", scales[i]);
    int64_t& dim = shape[axes[i]];
    if (scales[i] != 1) dim = dim_from(static_cast<float>(dim) * static_cast<float>(scales[i]));
  }
  return {{call.dtype(0), shape}};
}

Types upsample(const Call& call) {
  const auto* scales = call.find<std::vector<float>>("scales");
  return scaled(call, axes_or_all({}, call.rank(0)),
                scales != nullptr ? std::vector<double>(scales->begin(), scales->end()) : call.reals(1));
}

Types sized(const Call& call, const std::vector<size_t>& axes, Ints sizes) {
  expect_count("sizes", sizes.size(), axes.size());
  Shape shape = call.shape(0);
  const std::string_view policy = call.string_attr("keep_aspect_ratio_policy", "stretch");
  if (policy == "not_larger" || policy == "not_smaller") {
    std::vector<float> ratios;
    for (size_t i = 0; i < axes.size(); ++i) {
      ratios.push_back(static_cast<float>(sizes[i]) / static_cast<float>(shape[axes[i]]));
    }
    const auto [least, most] = std::minmax_element(ratios.begin(), ratios.end());
    const float scale = policy == "not_larger" ? *least : *most;
    for (size_t i = 0; i < axes.size(); ++i)
      sizes[i] = dim_from(std::round(scale * static_cast<float>(shape[axes[i]])));
  } else if (policy != "stretch") {
    fail("'keep_aspect_ratio_policy' is {}; expected stretch, not_larger or not_smaller", quote(policy));
  }
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = sizes[i];
  return {{call.dtype(0), shape}};
}

Types resize(const Call& call) {
  if (call.opset < 11) return upsample(call);
  const auto* given = call.find<Ints>("axes");
  const std::vector<size_t> axes = axes_or_all(given != nullptr ? *given : Ints{}, call.rank(0));
  const auto has_values = [&](size_t i) { return call.has(i) && call.type(i).elements() != 0; };
  if (has_values(2) == has_values(3)) fail("it needs exactly one of the inputs 'scales' and 'sizes'");
  if (has_values(3)) return sized(call, axes, call.ints(3));
  if (call.string_attr("coordinate_transformation_mode", "") == "tf_crop_and_resize") {
    fail("runtimes disagree on the output shape of tf_crop_and_resize with 'scales'; give 'sizes'");
  }
  return scaled(call, axes, call.reals(2));
}

Types dft(const Call& call) {
  Shape shape = call.shape_of_least_rank(0, 2);
  if (shape.back() != 1 && shape.back() != 2) fail("its input's last dim is {}; expected 1 or 2", shape.back());
  const int64_t given = call.opset < 20 ? call.int_attr("axis", 1) : call.has(2) ? call.integer(2) : -2;
  const size_t axis = axis_in(given, shape.size());
  if (axis + 1 == shape.size()) fail("axis {} holds the real and imaginary parts, and is no signal axis", given);
  const bool onesided = call.int_attr("onesided", 0) != 0;
  const bool to_real = onesided && call.int_attr("inverse", 0) != 0;
  const int64_t length = call.has(1) ? call.integer(1) : to_real ? 2 * (shape[axis] - 1) : shape[axis];
  if (length < 1) fail("its length is {}; expected 1 or more", length);
  shape[axis] = onesided && !to_real ? length / 2 + 1 : length;
  shape.back() = to_real ? 1 : 2;
  return {{call.dtype(0), shape}};
}

Types stft(const Call& call) {
  const Shape& signal = call.shape_of_least_rank(0, 2);
  const int64_t step = call.integer(1);
  const int64_t length = call.has(3) ? call.integer(3) : call.shape_of_rank(2, 1)[0];
  if (step < 1 || length < 1 || length > signal[1]) {
    fail("frames of {} in steps of {} do not fit a signal of {}", length, step, signal[1]);
  }
  const int64_t bins = call.int_attr("onesided", 1) != 0 ? length / 2 + 1 : length;
  return {{call.dtype(0), {signal[0], (signal[1] - length) / step + 1, bins, 2}}};
}

}  // namespace

Rule find_window_rule(std::string_view op) {
  static const OpTable<Rule> rules{
      {"Conv DeformConv", conv},
      {"ConvInteger", conv_integer},
      {"QLinearConv", quantized_conv},
      {"ConvTranspose", conv_transpose},
      {"AveragePool LpPool MaxPool", pool},
      {"GlobalAveragePool GlobalLpPool GlobalMaxPool", global_pool},
      {"MaxUnpool", max_unpool},
      {"Col2Im", col2im},
      {"MaxRoiPool", max_roi_pool},
      {"RoiAlign", roi_align},
      {"GridSample", grid_sample},
      {"AffineGrid", affine_grid},
      {"Upsample", upsample},
      {"Resize", resize},
      {"DFT", dft},
      {"STFT", stft},
  };
  return rules[op];
}

}  // namespace omc::onnx_import
