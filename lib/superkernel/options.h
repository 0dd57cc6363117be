#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"

// The option string of a SuperKernel scope: `key=value` items joined by ':'.
namespace omc::superkernel {

// The toolchain that builds the SuperKernel's binary. They differ in their keys, defaults and early-start protocol.
enum class BuildPath : uint8_t { Ge, Aclgraph };

enum class EarlyStart : uint8_t {
  Off,
  On,
  WrapperOnly,  // early-start=2 on the GE path: the wrapper synchronises as for On, and members get no macros
};

// strict-scope-check: what happens to a scope that cannot be fused whole.
enum class ScopeCheck : uint8_t { Split, Abort, Bypass };

// The options that omc acts on. The rest are checked, and reach the kernel compiler through `canonical`.
struct Options {
  BuildPath path = BuildPath::Ge;
  EarlyStart early_start = EarlyStart::On;
  bool stream_fusion = false;  // on by default on the aclgraph path
  bool debug_sync_all = false;
  bool feed_sync_all = false;
  uint32_t debug_cube_cores = 0;  // debug-aic-num and debug-aiv-num; both 0: as many as the members need
  uint32_t debug_vector_cores = 0;
  std::vector<std::string> dcci_whole_cache;  // the items of dcci-before-kernel-start and dcci-after-kernel-end
  std::vector<std::string> dcci_disabled;     // those of dcci-disable-on-kernel
  ScopeCheck scope_check = ScopeCheck::Split;
  // The items that the path reads, sorted by key and without blanks: the same for any spelling of the same items.
  std::string canonical;
};

// Reports bad items as errors, and skipped ones as warnings, each after "`place`: ". A bad item keeps its default.
Options parse_options(std::string_view text, BuildPath path, std::string_view place, Diagnostics& diagnostics);

}  // namespace omc::superkernel
