#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "lower/context.h"
#include "lower/member_sync.h"
#include "lower/scopes.h"

namespace omc::lower {

// Turns each fusion into an op with its sub-graph, and one launch that has a step per member.
class SuperKernelWriter {
 public:
  SuperKernelWriter(Context& context, const Formed& formed)
      : context_(context), formed_(formed), planner_(context.graph, context.soc, context.diagnostics) {}

  // Reports errors to the context's diagnostics, by scope and member.
  void add(FusionId id);
  // Warns of each kernels entry that has a fingerprint, but the name of no SuperKernel.
  void warn_of_unused_binaries() const;

 private:
  static constexpr uint32_t kFirstMemoryEvent = (1U << 30) - 1;  // as GE numbers them, clear of ordinary events

  void number_events(MemberPlan& plan);

  Context& context_;
  const Formed& formed_;
  MemberPlanner planner_;
  uint32_t next_event_ = kFirstMemoryEvent;
  std::set<std::string> names_;
  std::set<std::string> fused_scopes_;  // those with a fingerprint of their own
};

}  // namespace omc::lower
