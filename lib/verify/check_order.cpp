// Events, joins and dependencies. A run that ends with every stream joined and every event reset leaves nothing behind
// for the next one, so what holds for one run holds for runs back to back.
#include <algorithm>
#include <tuple>

#include "analysis/names.h"
#include "analysis/redundant_events.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

constexpr size_t kStallsShown = 12;
constexpr size_t kRedundantNamed = 5;

std::string describe(const Analysis& analysis, TaskId task) { return describe(analysis.model, analysis.flow, task); }
std::string describe(const Analysis& analysis, ActorId actor) { return describe(analysis.model, analysis.flow, actor); }

Finding deadlock_finding(const Analysis& analysis, const std::vector<Stall>& stalls) {
  Finding finding;
  if (const Stall& only = stalls.front(); !only.record) {
    const TaskId held = analysis.order.work_after(only.wait);
    finding.message = describe(analysis, only.wait) + " never ends, as no record is left for it" +
                      (held ? "; it holds up " + describe(analysis, held) : "");
    finding.fix = "add the record, or remove the wait; a wait resets its event, so each needs a record of its own";
    finding.tasks = {only.wait};
    return finding;
  }
  for (size_t at = 0; at < stalls.size(); ++at) {
    finding.tasks.insert(finding.tasks.end(), {stalls[at].wait, stalls[at].record});
    if (at == kStallsShown) finding.message += fmt::format("{} more, and then ", count_of(stalls.size() - at, "wait"));
    if (at >= kStallsShown) continue;
    finding.message += fmt::format("{}{} needs {}, which comes after ", describe(analysis, stalls[at].wait),
                                   at == 0 ? "" : ", which", describe(analysis, stalls[at].record));
  }
  finding.message += fmt::format("that first wait (task {})", number_of(analysis.model, stalls.front().wait));
  finding.fix = "move one of these records ahead of the wait on its stream";
  return finding;
}

void check_reuse(const Analysis& analysis, const Reuse& reuse, Findings& findings) {
  const Ordering& order = analysis.order;
  const bool is_wait = role_of(analysis.model.tasks[reuse.later].type) == Role::Wait;
  const TaskId start = is_wait ? order.previous(reuse.later) : reuse.later;
  if (start && (start == reuse.earlier_wait || order.before(reuse.earlier_wait, start))) return;
  findings.add(Check::Events, [&] {
    return Finding{.message = fmt::format("{} may start before {} has ended, and so {}",
                                          describe(analysis, reuse.later), describe(analysis, reuse.earlier_wait),
                                          is_wait ? "take the wrong record" : "be lost when that resets the event"),
                   .fix = "give one of the two pairs an id of its own",
                   .tasks = {reuse.earlier_wait, reuse.later}};
  });
}

Finding dependency_finding(const Analysis& analysis, const Requirement& requirement) {
  const TaskId first = analysis.flow.actors[requirement.first].task;
  const TaskId second = analysis.flow.actors[requirement.second].task;
  Finding finding{.message = fmt::format("{} may start before {} ends", describe(analysis, requirement.second),
                                         describe(analysis, requirement.first)),
                  .fix = ordering_fix(analysis, first, second),
                  .tasks = {first, second}};
  if (requirement.buffer) {
    const Buffer& buffer = analysis.flow.buffers[requirement.buffer];
    const bool writes = std::ranges::find(buffer.writers, requirement.second) != buffer.writers.end();
    finding.tensors = {name_of(analysis.model, buffer)};
    finding.bytes = buffer.bytes;
    finding.message += fmt::format(", but {} {} at {}, which that {}", writes ? "writes" : "reads",
                                   quote(finding.tensors[0]), to_string(buffer.bytes), writes ? "reads" : "writes");
  } else if (requirement.of_collectives) {
    finding.message += ", but is the next collective of their group";
  } else {
    finding.message += requirement.reason == om::Reason::Declared ? ", but is declared to follow it"
                                                                  : ", but must follow it by a control edge";
  }
  return finding;
}

}  // namespace

std::string ordering_fix(const Analysis& analysis, TaskId first, TaskId second) {
  if (first == second) return "order the members with a memory event, or keep them from overlapping";
  const uint32_t from = analysis.model.tasks[first].stream.index();
  const uint32_t to = analysis.model.tasks[second].stream.index();
  const uint32_t earlier = number_of(analysis.model, first);
  const uint32_t later = number_of(analysis.model, second);
  if (analysis.order.before(second, first)) return fmt::format("run task {} after task {}", later, earlier);
  return fmt::format("record an event on stream {} after task {}, and wait for it on stream {} before task {}", from,
                     earlier, to, later);
}

void check_graph(const Analysis& analysis, Findings& findings) {
  const om::Model& model = analysis.model;
  for (const std::string& problem : analysis.flow.problems) findings.add_text(Check::Graph, problem);
  for (const std::string& problem : analysis.members.problems()) findings.add_text(Check::Events, problem);
  for (const OpId id : model.ops.ids()) {
    const std::string fault = launch_count_fault(model, model.ops[id], analysis.flow.actors_of(id).size());
    if (!fault.empty()) findings.add_text(Check::Graph, fault);
  }
}

std::string launch_count_fault(const om::Model& model, const om::Op& op, size_t tasks) {
  if (!model.notes || op.parent || op.launches.empty() || tasks == op.launches.size()) return {};
  return fmt::format("op {} has {}, but was compiled with {}", quote(op.name), count_of(tasks, "task"),
                     op.launches.size());
}

void check_events(const Analysis& analysis, Findings& findings) {
  const Ordering& order = analysis.order;
  for (const std::vector<Stall>& stalls : order.deadlocks()) {
    findings.add(Check::Deadlock, [&] { return deadlock_finding(analysis, stalls); });
  }
  for (const Reuse& reuse : order.reuses()) check_reuse(analysis, reuse, findings);
  if (!order.complete()) return;
  for (const TaskId task : analysis.model.tasks.ids()) {
    if (role_of(analysis.model.tasks[task].type) != Role::Record || order.partner(task)) continue;
    findings.add_about(Check::Events, analysis.model, analysis.flow, task,
                       " has no wait of its own, so a later wait for that id may pass too early",
                       "add its wait, or remove it");
  }
}

void check_joins(const Analysis& analysis, bool needs_end, Findings& findings) {
  const om::Model& model = analysis.model;
  std::vector<TaskId> ends;
  for (const TaskId task : model.tasks.ids()) {
    if (model.tasks[task].type == om::TaskType::EndGraph) ends.push_back(task);
  }
  if (ends.size() != 1) {
    if (ends.empty() && !needs_end && analysis.order.lanes().size() <= 1) return;
    return findings.add_text(Check::Join,
                             fmt::format("the task list has {} END_GRAPH tasks, and needs one", ends.size()));
  }
  const TaskId end = ends.front();
  for (const Lane& lane : analysis.order.lanes()) {
    // A record with no wait is reported elsewhere; one that has a wait has ended when that has.
    const auto last = std::find_if(lane.tasks.rbegin(), lane.tasks.rend(), [&](TaskId task) {
      const Role role = role_of(model.tasks[task].type);
      return role == Role::Work || role == Role::Wait;
    });
    if (last == lane.tasks.rend() || analysis.order.before(*last, end)) continue;
    findings.add_text(
        Check::Join,
        fmt::format("{} may still be running when {} ends the run", describe(analysis, *last), describe(analysis, end)),
        ordering_fix(analysis, *last, end), {*last, end});
  }
}

void check_dependencies(const Analysis& analysis, Findings& findings) {
  std::vector<const Requirement*> broken;
  for (const Requirement& requirement : analysis.flow.requirements) {
    if (!analysis.keeps(requirement)) broken.push_back(&requirement);
  }
  // An event after the last needed task on a stream covers the earlier ones too, so only that one is reported, and
  // of its reasons the one that names a tensor.
  const auto task_of = [&](const Requirement* at) { return analysis.flow.actors[at->first].task; };
  const auto key = [&](const Requirement* at) { return std::pair(at->second, analysis.order.lane_of(task_of(at))); };
  std::stable_sort(broken.begin(), broken.end(), [&](const Requirement* a, const Requirement* b) {
    return std::tuple(key(a), task_of(b), a->buffer) < std::tuple(key(b), task_of(a), b->buffer);
  });
  for (size_t at = 0; at < broken.size(); ++at) {
    if (at > 0 && key(broken[at]) == key(broken[at - 1])) continue;
    findings.add(Check::Dependency, [&] { return dependency_finding(analysis, *broken[at]); });
  }
}

void note_redundant_events(const Analysis& analysis, Findings& findings) {
  std::vector<std::string> named;
  for (const TaskId task : find_redundant_waits(analysis)) {
    named.push_back(fmt::format("{} (tasks {} and {})", event_name(analysis.model.tasks[task]),
                                number_of(analysis.model, analysis.order.partner(task)),
                                number_of(analysis.model, task)));
  }
  if (named.empty()) return;
  findings.verdict.notes.push_back(fmt::format("{}, implied by stream order or by other pairs: {}",
                                               count_of(named.size(), "redundant event pair"),
                                               join(shortened(named, kRedundantNamed), ", ")));
}

}  // namespace omc::verify
