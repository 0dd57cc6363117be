#include "superkernel/cache_coherence.h"

#include <re2/re2.h>

#include <algorithm>

namespace omc::superkernel {

CacheCoherence::CacheCoherence(const Options& options) : options_(options) {
  if (options.path == BuildPath::Ge) return;
  for (const std::string& pattern : options.dcci_whole_cache) {
    patterns_.push_back(std::make_unique<RE2>(pattern, RE2::Quiet));
  }
}

CacheCoherence::~CacheCoherence() = default;

bool CacheCoherence::needs_macro(std::string_view op_type, const std::string& symbol) const {
  if (options_.path == BuildPath::Ge) {
    return std::ranges::count(options_.dcci_whole_cache, op_type) +
               std::ranges::count(options_.dcci_disabled, op_type) ==
           0;
  }
  // Any entry of dcci-disable-on-kernel turns the macro on, whatever it matches. That is the kernel compiler's rule.
  return !options_.dcci_disabled.empty() &&
         std::ranges::none_of(patterns_, [&](const auto& pattern) { return RE2::FullMatch(symbol, *pattern); });
}

std::string pattern_fault(const std::string& pattern) { return RE2(pattern, RE2::Quiet).error(); }

}  // namespace omc::superkernel
