#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "superkernel/options.h"

namespace re2 {
class RE2;
}

// A scalar read or write of global memory goes through the core's data cache, which nothing flushes between the
// members of a SuperKernel. So a member is built with a macro that makes each such access flush its line (DCCI),
// unless the scope's `dcci-*` options deal with that member in another way.
namespace omc::superkernel {

constexpr std::string_view kCacheCoherenceMacro = "__ASCENDC_SUPER_KERNEL_ENABLE_GM_GET_SET_VALUE_DCCI__";

class CacheCoherence {
 public:
  explicit CacheCoherence(const Options& options);
  ~CacheCoherence();

  // The GE path's lists name op types. The aclgraph path's hold patterns for the whole entry symbol.
  bool needs_macro(std::string_view op_type, const std::string& symbol) const;

 private:
  const Options& options_;
  std::vector<std::unique_ptr<re2::RE2>> patterns_;
};

// Why this is no regular expression; empty if it is one.
std::string pattern_fault(const std::string& pattern);

}  // namespace omc::superkernel
