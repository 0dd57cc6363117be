#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/timeline.h"

namespace omc::report {

// A kernel, a copy or a SuperKernel member: what swimlanes and deps files call a task.
using UnitId = Id<struct UnitTag>;

struct Unit {
  analysis::ActorId actor;
  Core core = Core::None;  // the pool that it runs in: Aic for vector work where the two are one
  uint32_t blocks = 0;     // 0 unless it runs on AI Cores
  uint32_t vectors_per_block = 1;
  uint32_t func = 0;  // a position in TaskGraph::kernels
  // What it directly follows by stream order and events.
  std::vector<UnitId> after;

  uint64_t cube_blocks() const { return core == Core::Aiv ? 0 : blocks; }
  uint64_t vector_blocks() const { return core == Core::Aic ? 0 : uint64_t{blocks} * vectors_per_block; }
};

struct TaskGraph {
  IdVector<UnitId, Unit> units;                 // in file order
  IdVector<analysis::ActorId, UnitId> unit_of;  // none for a SuperKernel as a whole
  std::vector<std::string> kernels;             // in order of first use
};

TaskGraph task_graph(const analysis::Analysis& analysis);

// As in the description; the op's type where the file names no kernel.
std::string kernel_name(const om::Model& model, const analysis::Actor& actor);

}  // namespace omc::report
