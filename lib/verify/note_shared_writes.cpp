// A file says which buffers a launch may write, but not which bytes of them. So two launches of one node that are not
// ordered, and may both write a buffer, are taken to write different parts. That is right for launches that share out
// an output, and wrong where a dependency was forgotten, so the verdict says what it rests on.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/names.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

constexpr size_t kBuffersNamed = 5;

}  // namespace

void note_shared_writes(const Analysis& analysis, Findings& findings) {
  const Dataflow& flow = analysis.flow;
  const auto rank = [&](ActorId actor) { return analysis.order.rank(flow.actors[actor].task); };
  const auto name = [&](ActorId actor) { return quote(name_of(analysis.model, flow, flow.actors[actor])); };
  std::vector<std::string> cases;
  for (const Buffer& buffer : flow.buffers) {
    if (buffer.writers.size() < 2) continue;
    // In a possible order of running, all are ordered exactly if each comes before the next.
    std::vector<ActorId> writers = buffer.writers;
    std::ranges::stable_sort(writers, {}, rank);
    const auto first =
        std::ranges::adjacent_find(writers, [&](ActorId a, ActorId b) { return !analysis.before(a, b); });
    if (first == writers.end()) continue;
    cases.push_back(fmt::format("{} by {} and {}", quote(name_of(analysis.model, buffer)),
                                name(std::min(first[0], first[1])), name(std::max(first[0], first[1]))));
  }
  if (cases.empty()) return;
  findings.verdict.notes.push_back(fmt::format(
      "{} may be written by launches that are not ordered, and it is assumed that they write different parts: {}",
      count_of(cases.size(), "buffer"), join(shortened(cases, kBuffersNamed), ", ")));
}

}  // namespace omc::verify
