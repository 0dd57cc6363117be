#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "analysis/ordering.h"

namespace omc::analysis {

// Where the labels of a task list lie, and what its switches, gotos and activations lead to.
class Jumps {
 public:
  // Throws an Error unless every jump goes forward on its own stream, to a label that is marked once.
  explicit Jumps(const om::Model& model);

  // A task's position in lanes(), and its position on that lane.
  struct Place {
    uint32_t lane = 0;
    uint32_t position = 0;
  };

  const std::vector<Lane>& lanes() const { return lanes_; }
  Place place_of(TaskId task) const { return places_[task]; }
  // The lanes that start with every run.
  const std::vector<uint32_t>& heads() const { return heads_; }
  // The LABEL_SET task of a label, or none.
  TaskId mark_of(uint32_t label) const;
  // The first position on a switch's lane that all its branches reach. It may be the lane's end.
  uint32_t join_of(TaskId jump) const { return joins_.at(jump.index()); }
  // The lane that a STREAM_ACTIVE task starts. Nothing if that stream has no tasks.
  std::optional<uint32_t> lane_started_by(TaskId task) const;
  // False for a task that does no more than decide which task comes next.
  bool has_effect(TaskId task) const;

 private:
  void find_marks();
  void find_starts();
  void find_joins(const Lane& lane);
  uint32_t target(TaskId jump, uint32_t label) const;
  std::optional<uint32_t> lane_of(StreamId stream) const;

  const om::Model& model_;
  std::vector<Lane> lanes_;
  IdVector<TaskId, Place> places_;
  std::vector<uint32_t> heads_;
  std::unordered_map<uint32_t, TaskId> marks_;
  std::unordered_map<uint32_t, uint32_t> joins_;
  std::unordered_map<uint32_t, StreamId> starts_;
};

}  // namespace omc::analysis
