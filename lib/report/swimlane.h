#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "report/task_graph.h"

namespace omc::report {

// Swimlanes count modelled time in whole nanoseconds.
using Nanos = uint64_t;
inline Nanos to_nanos(timing::Time time) { return (static_cast<Nanos>(std::max<timing::Time>(time, 0)) + 500) / 1000; }

enum Pool : uint8_t { kCube, kVector };

// A unit's time on one core. Its blocks there run one after the other.
struct Stay {
  Pool pool = kCube;
  uint16_t core = 0;  // within its pool
  uint32_t blocks = 0;
};

// When and where a unit runs, from the start of its launch.
struct Placement {
  Nanos received = 0;  // the launch overhead lies between this and `start`
  Nanos start = 0;
  Nanos end = 0;
  std::vector<Stay> stays;  // cube cores first
};

// One launch of a model as the machine model runs it. Every launch looks the same.
struct Swimlane {
  Swimlane(const analysis::Analysis& shown, const analysis::Timeline& times);

  const analysis::Analysis& analysis;
  const analysis::Timeline& timeline;
  TaskGraph graph;
  IdVector<UnitId, Placement> placements;
  std::vector<UnitId> by_start;
  uint64_t rows = 0;   // one per block and core
  uint64_t stays = 0;  // of all units
};

// A launch inside the window.
struct Launch {
  const Swimlane* swimlane = nullptr;
  uint32_t callable = 0;
  uint32_t step = 0;
  Nanos start = 0;  // from the start of the window
  // Where launches are merged into one graph, its tasks and its callable's kernels are numbered from these.
  uint32_t first_task = 0;
  uint32_t first_func = 0;
};

// The cores of the largest chip among the launches. Cube cores are numbered first.
struct CoreIds {
  explicit CoreIds(std::span<const Launch> launches);

  uint32_t count() const { return cube + vector; }
  uint32_t of(const Stay& stay) const { return stay.core + (stay.pool == kVector ? cube : 0); }

  uint32_t cube = 0;
  uint32_t vector = 0;
};

}  // namespace omc::report
