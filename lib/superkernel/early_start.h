#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "superkernel/options.h"
#include "superkernel/source_scan.h"
#include "target/core.h"
#include "target/soc.h"

// Early start replaces the barrier between members by a signal and a wait, so that one member's tail overlaps the
// next one's prologue.
namespace omc::superkernel {

// A member's calls of SetNextTaskStart and WaitPreTaskEnd take effect only if it is compiled with these.
constexpr std::string_view kSetMacro = "__ASCENDC_ENABLE_SET_NEXT_TASK_START";
constexpr std::string_view kWaitMacro = "__ASCENDC_ENABLE_WAIT_PRE_TASK_END";

struct Member {
  Core core = Core::Aiv;  // Aic, Aiv or Mix
  uint32_t block_dim = 1;
  uint32_t stream = 0;  // any number; members with equal numbers share a stream
  SourceScan scan;
  std::vector<uint32_t> after;  // earlier members on other streams whose events it waits for
};

struct MemberSync {
  std::vector<std::string> macros;
  uint32_t mask = 0;  // the V2 word on the GE path, 0 without early start; the V3 mask on the aclgraph path
  // How many of the following members may start before this one has ended, because of early start. The last of them
  // is never earlier than the previous member's. Members on different streams are besides ordered only by events.
  uint32_t overlaps = 0;
};

// One result for each member, in the SuperKernel's order.
std::vector<MemberSync> plan_early_start(const Options& options, const Soc& soc, std::span<const Member> members);

// What a V3 mask or V2 word means: "AIV_TO_AIV_SET | AIV_TO_AIV_WAIT", "AIC then AIV". A V2 word of 0 is also what a
// SuperKernel without early start has.
std::string describe_mask(uint32_t mask, BuildPath path);

}  // namespace omc::superkernel
