#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "report/listing.h"
#include "support/groups.h"

namespace omc::report {

using NodeId = Id<struct OutlineNodeTag>;
using ValueId = Id<struct OutlineValueTag>;

// A 64-bit hash stands for a text or a structure. Hashes only decide what is compared with what, so a collision can
// make a diff longer, but cannot hide a difference.
using Hash = uint64_t;

// Bytes that are not UTF-8 hash as JSON spells them, so a name has one hash in an .om and in its dump.
Hash hash_of(std::string_view text);
// Depends on the order of its arguments.
Hash combine(Hash first, Hash second);

// The graph behind a task list, recovered from the tensors that its tasks are given. Views have no tasks, so their
// readers read the tensor below them. The listing must outlive it.
struct Outline {
  explicit Outline(const Listing& listing);

  enum class Kind : uint8_t {
    Op,
    Input,  // of the model, as is an Output
    Output,
    Unnamed,  // all the tasks of one type that name no op, such as END_GRAPH
  };

  struct Node {
    Kind kind = Kind::Op;
    std::string_view name;
    Hash name_hash = 0;
    Hash module = 0;  // of the module path, or 0 if there is none
    Hash op_type = 0;
    Hash label = 0;  // what it computes: its op type, attributes, kernels and tensor types, but no names
  };

  // A tensor. A constant has no producer.
  struct Value {
    std::string_view name;
    Hash name_hash = 0;
    NodeId producer;
    uint32_t port = 0;  // a position in the producer's outputs
  };

  struct Reader {
    NodeId node;
    uint32_t position = 0;  // in its inputs
  };

  // None if there is no such tensor.
  ValueId find_value(Hash name) const;
  NodeId producer_of(ValueId value) const { return values[value].producer; }

  IdVector<NodeId, Node> nodes;
  IdVector<ValueId, Value> values;
  Groups<NodeId, om::TaskId> tasks;
  Groups<NodeId, ValueId> inputs;
  Groups<NodeId, ValueId> outputs;
  Groups<ValueId, Reader> readers;
  std::unordered_map<Hash, ValueId> values_by_name;
};

// Work tasks and END_GRAPH. Events and markers belong to no node.
bool belongs_to_node(const ListedTask& task);

}  // namespace omc::report
