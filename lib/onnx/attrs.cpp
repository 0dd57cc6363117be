#include "onnx/attrs.h"

#include <algorithm>
#include <cmath>

namespace omc::onnx_import {
namespace {

// A description can hold only one kind of NaN.
float canonical(float value) { return std::isnan(value) ? NAN : value; }

struct PlainValue {
  const std::string& name;

  AttrValue operator()(int64_t value) const { return value; }
  AttrValue operator()(float value) const { return canonical(value); }
  AttrValue operator()(const std::string& value) const { return value; }
  AttrValue operator()(const Ints& values) const { return values; }
  AttrValue operator()(const std::vector<std::string>& values) const { return values; }
  AttrValue operator()(std::vector<float> values) const {
    std::transform(values.begin(), values.end(), values.begin(), canonical);
    return values;
  }
  template <typename Other>
  AttrValue operator()(const Other&) const {
    fail("attribute {} is no number, string or list of those, and omc supports no others here", quote(name));
  }
};

// Does nothing if the attribute is there.
void add(Attrs& attrs, const std::string& name, AttrValue value) {
  const auto at = std::find_if(attrs.begin(), attrs.end(), [&](const Attr& attr) { return attr.name >= name; });
  if (at == attrs.end() || at->name != name) attrs.insert(at, {name, std::move(value)});
}

}  // namespace

Attrs plain_attrs(const Call& call) {
  Attrs attrs;
  for (const Attribute& attr : call.attrs) attrs.push_back({attr.name, std::visit(PlainValue{attr.name}, attr.value)});
  std::sort(attrs.begin(), attrs.end(), [](const Attr& a, const Attr& b) { return a.name < b.name; });
  const auto twice = std::adjacent_find(attrs.begin(), attrs.end(), [](auto& a, auto& b) { return a.name == b.name; });
  if (twice != attrs.end()) fail("it has the attribute {} twice", quote(twice->name));
  return attrs;
}

Attrs standard_attrs(const Call& call) {
  Attrs attrs = plain_attrs(call);
  if (call.opset < 13 && (call.op == "Softmax" || call.op == "LogSoftmax" || call.op == "Hardmax") &&
      call.rank(0) > 1 && axis_in(call.int_attr("axis", 1), call.rank(0)) + 1 != call.rank(0)) {
    add(attrs, "axis", int64_t{1});
    add(attrs, "flatten_from_axis", true);
  }
  if (call.opset < 16 && call.op == "RoiAlign")
    add(attrs, "coordinate_transformation_mode", std::string("output_half_pixel"));
  if (call.opset < 20 && call.op == "DFT") add(attrs, "axis", int64_t{1});
  return attrs;
}

}  // namespace omc::onnx_import
