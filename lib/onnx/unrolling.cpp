// Each trip inlines the body under the prefix "<node>/<trip>/". The trip's number is a constant there, so whatever
// depends only on it folds, and that includes the condition of a loop that counts. A Scan splits its inputs once before
// the first trip. What the trips give one by one is stacked after the last.
#include "onnx/unrolling.h"

#include <algorithm>
#include <utility>

#include "onnx/containers.h"
#include "onnx/numbers.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::onnx_import {
namespace {

constexpr int64_t kFirstScanOpset = 9;  // before it, Scan had a batch axis and lengths
// Each name in a trip starts with those of the loops around it, so long ones could fill the memory.
constexpr uint64_t kPrefixBytes = uint64_t{256} << 20;
constexpr std::string_view kWayOut = "or end the model before this node with --out_nodes";

// Only the step's attributes, since its inputs may be sequences.
Call attributes_of(const Step& step) { return {.op = step.op, .opset = step.opset, .attrs = step.attrs}; }

// One entry for each scanned tensor; 0 for all if the attribute is absent.
Ints list_for_each(const Step& step, std::string_view name, size_t count) {
  const auto* list = attributes_of(step).find<Ints>(name);
  if (list != nullptr) expect_count(name, list->size(), count);
  return list != nullptr ? *list : Ints(count);
}

[[noreturn]] void fail_too_many_trips() {
  fail("it makes more than {} trips, the most that omc unrolls; make it shorter, {}", limits::kLoopTrips, kWayOut);
}

// The value of the trip count or of the condition.
int64_t known_number(const Value& value, std::string_view what) {
  if (value.kind != Value::Kind::Tensor || value.type.elements() != 1 || !is_integer(value.type.dtype)) {
    fail("its {} {} is not a single integer or bool", what, quote(value.name));
  }
  if (!value.data) {
    fail("its {} {} is known only at run time, and omc runs no loops on the device; make that a constant, {}", what,
         quote(value.name), kWayOut);
  }
  return decode_integers(value.type.dtype, *value.data)[0];
}

ValueId apply_container(Builder& builder, std::string_view op, const std::string& name, ValueIds inputs,
                        const std::vector<Attribute>& attrs) {
  return find_container_op(op)(builder, {{name}, op, 0, std::move(inputs), {{name}}, attrs});
}

}  // namespace

// The trips of one node. The body takes the *carried* values and gives them back, and then gives the *collected* ones.
class Unroller::Trips {
 public:
  // `inner` counts the carried values that come first and are no outputs of the node: a Loop's condition. `planned` is
  // the number of trips, or 1 if that is not known yet.
  Trips(Unroller& unroller, const Step& step, const Inlining& outer, ValueIds carried, size_t inner, size_t planned)
      : unroller_(unroller),
        step_(step),
        outer_(outer),
        body_(*attributes_of(step).required<Attribute::BodyPtr>("body")),
        carried_(std::move(carried)),
        inner_(inner),
        planned_(planned),
        wanted_(body_.outputs) {
    const size_t needed = std::max(carried_.size(), inner + step.outputs.size());
    if (wanted_.size() < needed) fail("its body gives {}; expected {}", count_of(wanted_.size(), "output"), needed);
    wanted_.resize(needed);
    collected_.resize(needed - carried_.size());
  }

  int64_t count() const { return count_; }
  const ValueIds& carried() const { return carried_; }
  size_t collectable() const { return body_.outputs.size() - carried_.size(); }
  std::string prefix() const { return fmt::format("{}/{}/", step_.name.text, count_); }

  // Returns false if a node of the body was refused.
  bool add(const ValueIds& inputs) {
    if (count_ == limits::kLoopTrips) fail_too_many_trips();
    if (body_.inputs.size() != inputs.size()) {
      fail("its body takes {}; expected {}", count_of(body_.inputs.size(), "input"), inputs.size());
    }
    Inlining inner{body_, outer_.opsets, &outer_, prefix(), outer_.arguments};
    for (size_t i = 0; i < inputs.size(); ++i) inner.values.emplace(body_.inputs[i].name, inputs[i]);
    Builder& builder = unroller_.builder_;
    // This trip's values include those of the loops inside it, which are not to count twice.
    const size_t made_before = unroller_.values_made_;
    const size_t first_new = builder.next_id().index();
    const ValueIds results = unroller_.walk_(inner, wanted_);
    const size_t made = made_before + 1 + builder.next_id().index() - first_new;
    unroller_.prefix_bytes_ += inner.prefix.size() * (made - std::exchange(unroller_.values_made_, made));
    const auto has_failed = [&](ValueId id) { return builder[id].kind == Value::Kind::Failed; };
    if (std::any_of(results.begin(), results.end(), has_failed)) return false;
    // The first trip stands for all, so that loops within loops are refused before the work is done.
    const size_t expected = count_ == 0 ? made_before + (made - made_before) * planned_ : made;
    if (expected > limits::kUnrolledNodes || unroller_.prefix_bytes_ > kPrefixBytes) {
      fail(
          "with it, the model's loops unroll to more than {} nodes and constants, or to more than {} of names; make "
          "them shorter, {}",
          limits::kUnrolledNodes, byte_size(kPrefixBytes), kWayOut);
    }
    std::copy_n(results.begin(), carried_.size(), carried_.begin());
    for (size_t i = 0; i < collected_.size(); ++i) collected_[i].push_back(results[carried_.size() + i]);
    ++count_;
    return true;
  }

  // `axes` and `backwards` have an entry for each value that the body can collect.
  ValueIds results(const Ints& axes, const Ints& backwards) && {
    ValueIds values(carried_.begin() + static_cast<ptrdiff_t>(inner_), carried_.end());
    for (size_t i = 0; i < collected_.size(); ++i) {
      if (backwards[i] != 0) std::reverse(collected_[i].begin(), collected_[i].end());
      values.push_back(stacked(i, axes[i]));
    }
    values.resize(step_.outputs.size());
    return values;
  }

 private:
  ValueId stacked(size_t i, int64_t axis) {
    if (count_ == 0) fail("it makes no trip, so the shape of what it collects is not known");
    const std::string name = fmt::format("{}/stack_{}", step_.name.text, i);
    Builder& builder = unroller_.builder_;
    const ValueId items = apply_container(builder, "SequenceConstruct", name, std::move(collected_[i]), {});
    return apply_container(builder, "ConcatFromSequence", name, {items}, {{"axis", axis}, {"new_axis", int64_t{1}}});
  }

  Unroller& unroller_;
  const Step& step_;
  const Inlining& outer_;
  const Body& body_;
  ValueIds carried_;
  size_t inner_;
  size_t planned_;
  std::vector<ValueInfo> wanted_;
  std::vector<ValueIds> collected_;
  int64_t count_ = 0;
};

ValueIds Unroller::unroll(const Step& step, const Inlining& outer) {
  if (step.op == "Scan" && step.opset < kFirstScanOpset) {
    fail("omc unrolls a Scan only from opset {} on; convert the model with onnx.version_converter", kFirstScanOpset);
  }
  const size_t optional = step.op == "Loop" ? 2 : 0;
  for (size_t i = optional; i < step.inputs.size(); ++i) {
    if (!step.inputs[i]) fail("its input {} is absent", i);
  }
  return step.op == "Loop" ? unroll_loop(step, outer) : unroll_scan(step, outer);
}

ValueIds Unroller::unroll_loop(const Step& step, const Inlining& outer) {
  ValueIds inputs = step.inputs;
  inputs.resize(std::max<size_t>(inputs.size(), 2));
  const bool has_count(inputs[0]);
  const bool has_condition(inputs[1]);
  if (!has_count && !has_condition) fail("it has no trip count and no condition, so it never ends");
  const int64_t most = has_count ? known_number(builder_[inputs[0]], "trip count") : INT64_MAX;
  if (!has_condition && most > limits::kLoopTrips) fail_too_many_trips();
  // Without this input the body still gets a condition, but the standard says that the loop ignores it.
  if (!has_condition) inputs[1] = builder_.add_scalar({step.name.text + "/condition"}, DType::Bool, 1);

  Trips trips(*this, step, outer, {inputs.begin() + 1, inputs.end()}, 1,
              most <= limits::kLoopTrips ? static_cast<size_t>(most) : 1);
  while (trips.count() < most && (!has_condition || known_number(builder_[trips.carried()[0]], "condition") != 0)) {
    inputs = trips.carried();
    inputs.insert(inputs.begin(), builder_.add_scalar({trips.prefix() + "trip"}, DType::Int64, trips.count()));
    if (!trips.add(inputs)) return {};
  }
  const Ints zeros(trips.collectable());
  return std::move(trips).results(zeros, zeros);
}

ValueIds Unroller::unroll_scan(const Step& step, const Inlining& outer) {
  const Call call = builder_.call_of(step);
  const auto scanned = static_cast<size_t>(call.positive_attr("num_scan_inputs"));
  if (scanned > step.inputs.size()) fail("it scans {}, and has {}", count_of(scanned, "input"), step.inputs.size());
  const size_t states = step.inputs.size() - scanned;
  const Ints axes = list_for_each(step, "scan_input_axes", scanned);
  const Ints backwards = list_for_each(step, "scan_input_directions", scanned);

  std::vector<ValueIds> slices;
  for (size_t i = 0; i < scanned; ++i) {
    const Operand& input = call.input(states + i);
    if (input.type.shape[axis_in(axes[i], input.type.shape.size())] > limits::kLoopTrips) fail_too_many_trips();
    const ValueId items = apply_container(builder_, "SplitToSequence", fmt::format("{}/input_{}", step.name.text, i),
                                          {step.inputs[states + i]}, {{"axis", axes[i]}, {"keepdims", int64_t{0}}});
    slices.push_back(builder_[items].items);
    if (backwards[i] != 0) std::reverse(slices[i].begin(), slices[i].end());
    if (slices[i].size() != slices[0].size()) {
      fail("it scans {} of {}, but {} of {}", count_of(slices[0].size(), "slice"), quote(call.input(states).name),
           slices[i].size(), quote(input.name));
    }
  }

  Trips trips(*this, step, outer, {step.inputs.begin(), step.inputs.begin() + static_cast<ptrdiff_t>(states)}, 0,
              slices[0].size());
  const Ints output_axes = list_for_each(step, "scan_output_axes", trips.collectable());
  const Ints output_backwards = list_for_each(step, "scan_output_directions", trips.collectable());
  while (trips.count() < std::ssize(slices[0])) {
    ValueIds inputs = trips.carried();
    for (const ValueIds& of_input : slices) inputs.push_back(of_input[trips.count()]);
    if (!trips.add(inputs)) return {};
  }
  return std::move(trips).results(output_axes, output_backwards);
}

}  // namespace omc::onnx_import
