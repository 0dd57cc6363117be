#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "support/bytes.h"

namespace omc::plan_cache {

// One node's declared launches in the layout of GE's task plan. Plans are cached, and never reach an .om.
struct TaskPlan {
  struct Edge {
    uint32_t predecessor;
    uint32_t successor;
    uint32_t ordinal;  // from 1; not an event id
    bool operator==(const Edge&) const = default;
  };

  std::vector<std::string> tasks;  // each an encoded TaskDef
  std::vector<uint32_t> streams;   // one per task
  std::vector<Edge> edges;
  std::vector<uint32_t> attached_streams;
  bool operator==(const TaskPlan&) const = default;
};

std::string serialise(const TaskPlan& plan);
// Checks the version, every length and count, the tasks' type and the edges. Throws Error.
TaskPlan parse_task_plan(std::string_view bytes);

// Stream 0 is the node's main stream, and stream k has the key `keys[k - 1]`.
TaskPlan task_plan_of(const std::vector<graph::DeclaredLaunch>& launches, const std::vector<std::string>& keys);
// Only what a plan holds is set: kernel, block_dim, args, stream and dependencies. Throws Error.
std::vector<graph::DeclaredLaunch> launches_of(const TaskPlan& plan, const std::vector<std::string>& keys);

// A string or a list in a plan: its length as a u32, then its items.
template <typename Items>
void append_sized(std::string& bytes, const Items& items) {
  append_number(bytes, static_cast<uint32_t>(items.size()));
  for (const auto item : items) append_number(bytes, item);
}

}  // namespace omc::plan_cache
