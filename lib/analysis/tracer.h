#pragma once

#include <utility>

#include "analysis/actors.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::analysis {

// The state of trace_dataflow().
class Tracer {
 public:
  explicit Tracer(const om::Model& model);
  Dataflow run() &&;

 private:
  using Slice = Dataflow::Slice;

  // An op's output, as its readers see it.
  struct Value {
    ByteRange bytes;
    uint64_t data = 0;  // how many of the bytes are not padding
    Slice buffers;
    Slice gates;  // the actors besides the buffers' writers that a reader must follow
  };

  // dataflow.cpp
  void spend(size_t entries);
  void require(ActorId first, ActorId second, om::Reason reason, BufferId buffer = {});
  std::vector<Value> resolve_inputs(OpId id);
  std::vector<ActorId> resolve_control(OpId id);
  void trace(OpId id);
  void trace_super_kernel(OpId id);
  BufferId add_buffer(Buffer made);
  void set_output(BufferId buffer, uint64_t data, Slice gates);
  void add_given(OpId id, uint32_t port);
  void mark_returned(const Value& value);

  // trace_work.cpp: ops that have tasks
  std::vector<Touches> start_work(OpId id);
  void read_inputs(OpId id, const std::vector<Value>& inputs, const std::vector<Touches>& touches);
  void write_output(OpId id, uint32_t port, const std::vector<Value>& inputs, const std::vector<Touches>& touches);
  std::vector<uint32_t> overwritten_inputs(const Buffer& alias, const std::vector<Value>& inputs) const;
  void find_replaced(Buffer& buffer, const std::vector<Value>& inputs);
  bool replace(Buffer& buffer, const Value& input, bool alias);
  void add_workspaces(OpId id, const std::vector<Touches>& touches);
  BufferId clearer_of(const Buffer& buffer);
  void check_cleared(OpId id, BufferId first_made);

  // trace_layout.cpp: ops that have none
  void trace_layout(OpId id, const std::vector<Value>& inputs);
  Value part_of(const Value& whole, ByteRange bytes);
  Value concat(OpId id, uint32_t port, const std::vector<Value>& inputs, ByteRange bytes);

  Value& value_of(OpId op, size_t port) { return values_[flow_.first_output[op.index()] + port]; }
  std::span<const BufferId> buffers(const Value& value) const {
    return std::span(flow_.buffer_lists).subspan(value.buffers.first, value.buffers.count);
  }
  std::span<const ActorId> gates(Slice slice) const { return std::span(gate_lists_).subspan(slice.first, slice.count); }
  bool is_constant(const Value& value) const {
    return value.buffers.count == 1 && flow_.buffers[buffers(value)[0]].kind == BufferKind::Constant;
  }

  template <typename T>
  Slice store(std::vector<T> items, std::vector<T>& pool) {
    spend(items.size());
    std::sort(items.begin(), items.end());
    const auto first = static_cast<uint32_t>(pool.size());
    pool.insert(pool.end(), items.begin(), std::unique(items.begin(), items.end()));
    return {first, static_cast<uint32_t>(pool.size()) - first};
  }

  template <typename... Args>
  void problem(OpId op, fmt::format_string<Args...> format, Args&&... args) {
    flow_.problems.push_back(
        fmt::format("op {}: {}", quote(model_.ops[op].name), fmt::format(format, std::forward<Args>(args)...)));
  }

  static ByteRange extent(const om::Output& output) {
    return ByteRange::at(output.offset, std::max(output.desc.size, data_bytes(output.desc)));
  }

  const om::Model& model_;
  Dataflow flow_;
  std::vector<Value> values_;
  std::vector<ActorId> gate_lists_;
  IdVector<OpId, Slice> finishers_;  // for an op with no task, the actors whose end is its end
  IdVector<OpId, Slice> cleared_;    // for an atomic clean or a fill, its run of buffer ids
  size_t entries_ = 0;
};

}  // namespace omc::analysis
