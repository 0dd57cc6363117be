#include "branching.h"

#include <fmt/core.h>

#include <functional>

#include "om/attr_names.h"
#include "support/bytes.h"
#include "support/random.h"

namespace omc::test {
namespace {

using namespace om;

constexpr uint64_t kSlot = 512;
constexpr uint64_t kBelowTail = 1024 * kSlot;
constexpr int64_t kColumns = 8;

class Builder {
 public:
  Builder(uint64_t seed, BranchingOptions options, Branching& into)
      : random_(seed), options_(options), into_(into), model_(into.file.models.emplace_back()) {}

  void build() {
    model_.name = "branching";
    model_.soc_version = "Ascend910B1";
    model_.origin = origin();
    model_.graphs = {{"root"}};
    model_.stream_num = model_.event_num = 1;
    model_.zero_copy_size = 3 * kSlot;
    model_.memory_size = kBelowTail + model_.zero_copy_size;
    model_.weight_addr = model_.base_addr + model_.memory_size;
    rows_ = std::max(options_.gears, 1U);
    Scope root{{input("x", type(), kBelowTail)}, input("condition", {DType::Int32, {}}, slot())};
    const uint64_t output = kBelowTail + kSlot;
    const OpId result = options_.gears == 0 ? sequence(root, output) : gears(root, output);
    add(op_type::kNetOutput, {result});
    task(TaskType::EndGraph, {});
  }

 private:
  // What the ops of a branch may read.
  struct Scope {
    std::vector<OpId> values;
    OpId condition;
  };
  using Body = std::function<OpId(uint32_t branch, Scope scope)>;

  Origin origin() const { return options_.subgraphs ? Origin::Foreign : Origin::Omc; }
  TensorType type() const { return {DType::Float32, {rows_, kColumns}}; }
  uint64_t slot() { return kSlot * next_slot_++; }
  OpId any_of(const Scope& scope) { return scope.values[random_.below(scope.values.size())]; }

  Input reading(OpId source) const {
    const Output& output = model_.ops[source].outputs[0];
    Input input{source, 0, output.desc, output.offset};
    if (input.desc.type.dtype == DType::Float32) input.desc.type = type();
    return input;
  }

  OpId add(std::string_view kind, const std::vector<OpId>& sources = {}) {
    const auto id = static_cast<int64_t>(model_.ops.size());
    Op op{.name = fmt::format("{}_{}", kind, id),
          .type = std::string(kind),
          .id = id,
          .graph = graph_,
          .origin = origin()};
    for (const OpId source : sources) op.inputs.push_back(reading(source));
    return model_.ops.add(std::move(op));
  }

  OpId with_output(OpId op, const TensorType& of, uint64_t offset) {
    model_.ops[op].outputs = {{{.type = of, .size = kSlot}, offset}};
    return op;
  }

  OpId input(std::string_view name, const TensorType& of, uint64_t offset) {
    const OpId id = with_output(add(op_type::kData), of, offset);
    model_.ops[id].name = name;
    return id;
  }

  TaskId task(TaskType kind, OpId op, uint32_t stream = 0) {
    return model_.tasks.add(
        {.type = kind, .stream = StreamId(stream), .op = op, .event = EventId(0), .origin = origin()});
  }

  OpId copy(const std::vector<OpId>& sources, uint64_t offset, uint32_t stream = 0) {
    const OpId id = add(op_type::kCopy, sources);
    const Input first = model_.ops[id].inputs[0];
    model_.tasks[task(TaskType::MemcpyAsync, id, stream)].copy =
        CopyTask{model_.base_addr + offset, model_.base_addr + first.offset, first.desc.type.bytes()};
    return with_output(id, first.desc.type, offset);
  }

  OpId scratch(const std::vector<OpId>& sources, uint32_t stream = 0) {
    return into_.movable.emplace_back(copy(sources, slot(), stream));
  }

  void jump(TaskType kind, std::string_view op, const std::vector<uint32_t>& labels,
            const std::vector<OpId>& cell = {}) {
    const OpId id = add(op, cell);
    model_.ops[id].labels = labels;
    task(kind, id);
  }

  OpId leaf(const Scope& scope, uint64_t result) {
    const uint32_t stream = model_.stream_num++;
    const OpId starter = add(op_type::kStreamActive);
    model_.ops[starter].started_streams = {StreamId(stream)};
    if (options_.subgraphs) model_.ops[starter].attrs = {{std::string(attr::kHoldsStreams), std::string("branch")}};
    Branching::Leaf made{task(TaskType::StreamActive, starter)};
    made.side = scratch({any_of(scope)}, stream);
    made.record = task(TaskType::EventRecord, {}, stream);
    made.beside = scratch({any_of(scope)});
    made.wait = task(TaskType::EventWait, {});
    made.last = copy({made.side, made.beside}, result);
    return into_.leaves.emplace_back(made).last;
  }

  // In atc's form, a subgraph reads each input of its parent through a Data op.
  Scope enter_subgraph(OpId parent) {
    graph_ = static_cast<uint32_t>(model_.graphs.size());
    const std::string& name = model_.graphs.emplace_back(GraphInfo{fmt::format("graph_{}", graph_)}).name;
    RareText& rest = model_.ops[parent].rest;
    rest = rest.get() + "\x9A\x02" + std::string(1, static_cast<char>(name.size())) + name;  // subgraph_name
    Scope scope;
    for (int64_t port = 0; std::cmp_less(port, model_.ops[parent].inputs.size()); ++port) {
      const Input given = model_.ops[parent].inputs[port];
      scope.values.push_back(with_output(add(op_type::kData), given.desc.type, given.offset));
      model_.ops[scope.values.back()].attrs = {{std::string(attr::kParentIndex), port}};
    }
    return scope;
  }

  OpId choose(OpId cell, uint32_t branches, const Scope& outer, uint64_t result, const Body& body) {
    const uint32_t end = std::exchange(model_.label_num, model_.label_num + branches + 1);
    std::vector<uint32_t> labels;
    for (uint32_t branch = 0; branch < branches; ++branch) labels.push_back(end + 1 + branch);
    std::vector<OpId> given = outer.values;
    given.insert(given.end(), {outer.condition, cell});
    const OpId parent = options_.subgraphs ? add("Case", given) : OpId();
    const uint32_t outer_graph = graph_;
    const uint64_t first_slot = next_slot_;
    const uint32_t outer_rows = rows_;
    std::vector<Input> results;
    for (uint32_t branch = 0; branch < branches; ++branch) {
      Scope scope = outer;
      if (parent) {
        scope = enter_subgraph(parent);
        cell = scope.values.back();
        scope.condition = scope.values[outer.values.size()];
        scope.values.resize(outer.values.size());
      }
      if (branch == 0) jump(TaskType::StreamLabelSwitchByIndex, op_type::kSwitch, labels, {cell});
      jump(TaskType::LabelSet, op_type::kLabelSet, {labels[branch]});
      results.push_back(reading(body(branch, scope)));
      if (parent) {
        const OpId sink = add(op_type::kNetOutput, {results.back().source});
        model_.ops[sink].inputs[0].desc.attrs = Attrs{{std::string(attr::kParentIndex), int64_t{0}}};
      }
      const bool is_last = branch + 1 == branches;
      jump(is_last ? TaskType::LabelSet : TaskType::StreamLabelGoto, is_last ? op_type::kLabelSet : op_type::kGoto,
           {end});
      next_slot_ = first_slot;
    }
    graph_ = outer_graph;
    rows_ = outer_rows;
    if (parent) return with_output(parent, type(), result);
    const OpId merge = add(op_type::kMerge);
    model_.ops[merge].inputs = results;
    model_.ops[merge].labels = labels;
    return with_output(merge, type(), result);
  }

  OpId run_time_switch(const Scope& outer, uint64_t result, bool may_nest) {
    const OpId cell = copy({outer.condition}, slot());
    return choose(cell, random_.percent(80) ? 2 : 3, outer, result, [&](uint32_t, Scope scope) {
      if (!may_nest || !random_.percent(20)) return leaf(scope, result);
      scope.values.push_back(scratch({any_of(scope)}));
      return run_time_switch(scope, result, false);
    });
  }

  OpId sequence(Scope scope, uint64_t result) {
    for (uint32_t at = 0; at < options_.switches; ++at) {
      scope.values.push_back(scratch({scope.values.back()}));
      scope.values.push_back(run_time_switch(scope, slot(), true));
    }
    return leaf({{scope.values.back()}}, result);
  }

  // Gear g has g + 1 rows. omc switches on the value, and atc on the row of a table in which a kernel finds it.
  OpId gears(const Scope& root, uint64_t result) {
    const OpId value = input(kGearInput, {DType::Int32, {1}}, kBelowTail + 2 * kSlot);
    Gears& gears = model_.gears.emplace(Gears{.inputs = {{"x", {-1, kColumns}}}});
    std::string table;
    for (int64_t gear = 0; gear < options_.gears; ++gear) {
      gears.values.push_back({gear + 1});
      gears.output_dims.push_back({{gear + 1, kColumns}});
      append_number(table, static_cast<int32_t>(gear + 1));
    }
    OpId cell;
    if (options_.subgraphs) {
      model_.weights = {{0, Blob(table)}};
      model_.weight_size = table.size();
      cell = add("MapIndex", {value, with_output(add(op_type::kConst), {DType::Int32, {options_.gears}}, 0)});
      model_.ops[cell].inputs[1].is_const = true;
      task(TaskType::KernelEx, with_output(cell, {DType::Int32, {}}, slot()));
    } else {
      add(op_type::kCase);
      cell = copy({value}, slot());
    }
    // No gear has the value 0, so in omc's form that branch repeats the first.
    const uint32_t unused = options_.subgraphs ? 0 : 1;
    return choose(cell, options_.gears + unused, root, result, [&](uint32_t branch, const Scope& scope) {
      rows_ = std::max(branch + 1 - unused, 1U);
      return branch < unused ? copy({scope.values[0]}, result) : sequence(scope, result);
    });
  }

  Random random_;
  BranchingOptions options_;
  Branching& into_;
  Model& model_;
  uint32_t graph_ = 0;
  uint32_t rows_ = 1;
  uint64_t next_slot_ = 0;
};

}  // namespace

Branching::Branching(uint64_t seed, BranchingOptions options) { Builder(seed, options, *this).build(); }

void Branching::move(om::OpId op, uint64_t offset) {
  om::Model& whole = model();
  // Goes back through the Data ops of subgraphs.
  const auto holds_it = [&](om::OpId source) {
    while (source != op && whole.ops[source].type == om::op_type::kData && whole.ops[source].graph != 0) {
      const om::Op& data = whole.ops[source];
      const auto parent = std::find_if(whole.ops.begin(), whole.ops.end(), [&](const om::Op& other) {
        const std::string& name = whole.graphs[data.graph].name;
        return other.rest.get().find(static_cast<char>(name.size()) + name) != std::string::npos;
      });
      source = parent->inputs[*find_attr<int64_t>(data.attrs, om::attr::kParentIndex)].source;
    }
    return source == op;
  };
  whole.ops[op].outputs[0].offset = offset;
  for (om::Op& reader : whole.ops) {
    for (om::Input& input : reader.inputs) input.offset = holds_it(input.source) ? offset : input.offset;
  }
  for (om::Task& task : whole.tasks) {
    if (!task.copy) continue;
    task.copy->dst = whole.base_addr + whole.ops[task.op].outputs[0].offset;
    task.copy->src = whole.base_addr + whole.ops[task.op].inputs[0].offset;
  }
}

}  // namespace omc::test
