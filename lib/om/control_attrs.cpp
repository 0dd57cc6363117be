// Labels, started streams and gears, to and from the attributes in which the loader and ACL look for them. A foreign op
// keeps those attributes. One of omc's loses them, and gets them back from the typed fields when it is written.
#include <algorithm>

#include "om/attr_names.h"
#include "om/codec.h"
#include "om/gears.h"
#include "support/text.h"

namespace omc::om {
namespace {

using Numbers = std::vector<int64_t>;
using Texts = std::vector<std::string>;

// Of the Case op.
constexpr std::string_view kGearCount = "_batch_num";
constexpr std::string_view kGearValues = "_pred_value_";  // and the gear's number
constexpr std::string_view kGearKind = "mbatch_dynamic_type";
constexpr std::string_view kInputOrder = "user_designate_shape_order";
// Of a Data op, and of the NetOutput.
constexpr std::string_view kOpenDims = "_mbatch_origin_input_dims";
constexpr std::string_view kOutputDims = "_dynamic_output_dims";  // each is "gear,output,dim,dim,..."

constexpr int64_t kEveryGear = -1;
constexpr size_t kMostOutputShapes = size_t{1} << 22;  // gears times outputs

template <typename T>
std::optional<T> take(Op& op, std::string_view name) {
  const T* found = find_attr<T>(op.attrs, name);
  if (found == nullptr) return std::nullopt;
  std::optional<T> value = *found;
  if (!op.foreign()) erase_attr(op.attrs, name);
  return value;
}

// A number out of range becomes one that is too large for any model, and so is reported wherever it is used.
uint32_t as_id(int64_t number) {
  return static_cast<uint32_t>(std::min<uint64_t>(static_cast<uint64_t>(number), INT32_MAX));
}

void read_labels(Model& model, Op& op) {
  if (op.type == op_type::kLabelSet || op.type == op_type::kGoto) {
    if (const std::optional<int64_t> label = take<int64_t>(op, attr::kLabel)) op.labels = {as_id(*label)};
  } else if (op.type == op_type::kSwitch || op.type == op_type::kMerge) {
    const std::string_view name = op.type == op_type::kSwitch ? attr::kLabelList : attr::kMergedLabels;
    for (const int64_t label : take<Numbers>(op, name).value_or(Numbers())) op.labels.push_back(as_id(label));
  } else if (op.type == op_type::kStreamActive) {
    for (const int64_t stream : take<Numbers>(op, attr::kStartedStreams).value_or(Numbers())) {
      op.started_streams.emplace_back(as_id(stream));
    }
    if (!op.foreign() && !op.started_streams.empty() && !take<std::string>(op, attr::kHoldsStreams)) {
      add_defect(model, op, fmt::format("it lacks {}, so its streams start with every run", attr::kHoldsStreams));
    }
  }
}

std::optional<Numbers> parse_numbers(std::string_view text) {
  Numbers numbers;
  for (const std::string_view part : split(text, ',')) {
    const std::optional<int64_t> number = parse_signed(part);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

void read_output_dims(Model& model, Op& sink, Gears& gears) {
  const size_t count = gears.values.size();
  if (count * sink.inputs.size() > kMostOutputShapes) fail("there are more than {} output shapes", kMostOutputShapes);
  std::vector<Numbers> largest;
  for (const Input& input : sink.inputs) largest.push_back(input.desc.type.shape);
  gears.output_dims.assign(count, largest);
  for (const std::string& text : take<Texts>(sink, kOutputDims).value_or(Texts())) {
    const Numbers row = parse_numbers(text).value_or(Numbers());
    if (row.size() < 2 || row[0] < kEveryGear || std::cmp_greater_equal(row[0], count) ||
        as_id(row[1]) >= largest.size()) {
      add_defect(model, sink, fmt::format("{} in its {} names no gear and output", quote(text), kOutputDims));
      continue;
    }
    const size_t end = row[0] == kEveryGear ? count : as_id(row[0]) + 1;
    for (size_t gear = row[0] == kEveryGear ? 0 : end - 1; gear < end; ++gear) {
      gears.output_dims[gear][as_id(row[1])].assign(row.begin() + 2, row.end());
    }
  }
}

void read_input_dims(Model& model, Texts order, Gears& gears) {
  std::unordered_map<std::string_view, OpId> named;
  for (const OpId id : graph_inputs(model)) {
    named.emplace(model.ops[id].name, id);
    if (find_attr<Numbers>(model.ops[id].attrs, kOpenDims) != nullptr) order.push_back(model.ops[id].name);
  }
  for (const std::string& name : order) {
    const auto found = named.extract(name);
    if (!found) continue;
    Op& op = model.ops[found.mapped()];
    gears.inputs.push_back({name, take<Numbers>(op, kOpenDims).value_or(op.outputs[0].desc.type.shape)});
  }
}

void read_gears(Model& model, Op& op) {
  const std::optional<int64_t> count = take<int64_t>(op, kGearCount);
  if (!count || *count <= 0) return;
  Gears gears;
  for (int64_t gear = 0; gear < *count; ++gear) {
    const std::string name = fmt::format("{}{}", kGearValues, gear);
    std::optional<Numbers> values = take<Numbers>(op, name);
    if (!values) return add_defect(model, op, fmt::format("its {} is {}, but it lacks {}", kGearCount, *count, name));
    gears.values.push_back(std::move(*values));
  }
  gears.kind = static_cast<Gears::Kind>(std::clamp<int64_t>(take<int64_t>(op, kGearKind).value_or(1), 1, 3));
  read_input_dims(model, take<Texts>(op, kInputOrder).value_or(Texts()), gears);
  gears.output_dims.resize(gears.values.size());
  if (const OpId sink = net_output(model)) read_output_dims(model, model.ops[sink], gears);
  model.gears = std::move(gears);
}

void add_gear_attrs(const Gears& gears, const Op& op, AttrWriter& attrs) {
  if (op.type == op_type::kCase) {
    attrs.number(kGearCount, static_cast<int64_t>(gears.values.size()));
    for (size_t gear = 0; gear < gears.values.size(); ++gear) {
      attrs.numbers(fmt::format("{}{}", kGearValues, gear), gears.values[gear]);
    }
    attrs.number(kGearKind, static_cast<int64_t>(gears.kind));
    Texts order;
    for (const Gears::Input& input : gears.inputs) order.push_back(input.name);
    attrs.value(kInputOrder, order);
  } else if (op.type == op_type::kData) {
    for (const Gears::Input& input : gears.inputs) {
      if (input.name == op.name) attrs.numbers(kOpenDims, input.dims);
    }
  } else if (op.type == op_type::kNetOutput) {
    attrs.value(kOutputDims, output_dims_text(gears));
  }
}

}  // namespace

void read_control_attrs(Model& model) {
  for (Op& op : model.ops) {
    if (op.kernel || !op.launches.empty()) continue;
    read_labels(model, op);
    if (op.type == op_type::kCase && !model.gears) read_gears(model, op);
  }
}

void add_control_attrs(const Model& model, const Op& op, AttrWriter& attrs) {
  if (model.gears && !op.parent) add_gear_attrs(*model.gears, op, attrs);
  if (op.type == op_type::kSwitch || op.type == op_type::kMerge) {
    attrs.numbers(op.type == op_type::kSwitch ? attr::kLabelList : attr::kMergedLabels, op.labels);
  } else if (!op.labels.empty()) {
    attrs.number(attr::kLabel, op.labels[0]);
  }
  if (op.started_streams.empty()) return;
  Numbers streams;
  for (const StreamId stream : op.started_streams) streams.push_back(stream.index());
  attrs.numbers(attr::kStartedStreams, streams);
  attrs.text(attr::kHoldsStreams, op.name);
}

}  // namespace omc::om
