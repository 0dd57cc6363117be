#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/dataflow.h"

namespace omc::analysis {

// The order inside SuperKernels. Members with one stream label run in member order, and memory events order the
// members of different labels. Early start lets a member begin while earlier ones are still finishing.
class MemberOrder {
 public:
  MemberOrder(const om::Model& model, const Dataflow& flow);

  // Both take two members of one task.
  // Whether `second` waits for `first` before it loads its inputs.
  bool feeds(ActorId first, ActorId second) const;
  // Whether `first` has ended before `second` starts, so that they may use the same bytes.
  bool before(ActorId first, ActorId second) const;
  // The members that it directly waits for.
  const std::vector<ActorId>& predecessors(ActorId member) const { return of(member).predecessors; }

  // Memory events that do not pair an earlier member with a later one.
  const std::vector<std::string>& problems() const { return problems_; }

 private:
  struct Member {
    uint32_t label = 0;
    uint32_t overlaps = 0;
    std::vector<ActorId> predecessors;
    std::vector<uint32_t> clock;  // per label, one more than the last actor id seen
  };

  const Member& of(ActorId member) const { return members_[positions_[member]]; }
  void add_super_kernel(const om::Model& model, const Dataflow& flow, TaskId task);

  IdVector<ActorId, uint32_t> positions_;
  std::vector<Member> members_;
  std::vector<std::string> problems_;
  size_t clock_entries_ = 0;
};

// The members of the task's SuperKernel by stream label, in order of first appearance.
std::vector<std::vector<ActorId>> members_by_label(const om::Model& model, const Dataflow& flow, TaskId task);

// omc's notes on a member; empty ones if it has none.
const om::MemberInfo& member_info(const om::Model& model, const Actor& member);

}  // namespace omc::analysis
