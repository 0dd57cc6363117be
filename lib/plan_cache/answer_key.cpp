#include "plan_cache/answer_key.h"

#include <fmt/core.h>

#include "support/digest.h"

namespace omc::plan_cache {

std::string key_part(const plugin::Query& query, plugin::Detail detail) {
  if (detail == plugin::kNodeName) return "\nname " + sha256(query.name);
  const Blob* values = query.small_constant(detail);
  return fmt::format("\ninput {} {}", detail, values != nullptr ? sha256(*values) : "unknown");
}

}  // namespace omc::plan_cache
