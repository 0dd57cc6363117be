#pragma once

#include "analysis/dataflow.h"
#include "analysis/members.h"
#include "analysis/ordering.h"

namespace omc::analysis {

// The usual starting point: a model with its order and its dataflow. The model must outlive it.
struct Analysis {
  explicit Analysis(const om::Model& analysed)
      : model(analysed), order(analysed), flow(trace_dataflow(analysed)), members(analysed, flow) {}
  explicit Analysis(om::Model&&) = delete;

  // Whether `first` always ends before `second` starts.
  bool before(ActorId first, ActorId second) const {
    const Actor& a = flow.actors[first];
    const Actor& b = flow.actors[second];
    if (a.task != b.task) return order.before(a.task, b.task);
    return a.is_member && b.is_member && members.before(first, second);
  }

  // Whether the schedule keeps the requirement. Members that overlap through early start still wait for their data.
  bool keeps(const Requirement& requirement) const {
    const Actor& a = flow.actors[requirement.first];
    const Actor& b = flow.actors[requirement.second];
    if (a.task != b.task) return order.before(a.task, b.task);
    return a.is_member && b.is_member && members.feeds(requirement.first, requirement.second);
  }

  const om::Model& model;
  Ordering order;
  Dataflow flow;
  MemberOrder members;
};

}  // namespace omc::analysis
