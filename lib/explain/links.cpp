#include "explain/links.h"

#include <algorithm>
#include <array>

#include "analysis/names.h"
#include "support/sort_unique.h"

namespace omc::explain {
namespace {

using analysis::ActorId;
using analysis::Role;
using om::TaskId;

// One tie of a link.
struct Strand {
  Party second;
  Party first;
  Tie tie = Tie::Data;
  analysis::BufferId buffer;
  uint32_t event = 0;

  auto operator<=>(const Strand&) const = default;
};

Tie tie_of(om::Reason reason) {
  if (reason == om::Reason::Data) return Tie::Data;
  return reason == om::Reason::Declared ? Tie::Declared : Tie::Control;
}

// The work task whose end let a task start, through any records and waits that lie between the two.
struct Starter {
  TaskId task;
  TaskId wait;  // the last of those waits that stood still for its record, if any did
};

IdVector<TaskId, Starter> find_starters(const Answers& answers) {
  IdVector<TaskId, Starter> starters(answers.model.tasks.size());
  for (const TaskId task : answers.analysis.order.run_order()) {
    const bool is_end = analysis::role_of(answers.model.tasks[task].type) == Role::End;
    const TaskId holder = is_end ? answers.analysis.order.previous(task) : answers.timeline.held_by[task];
    if (!holder) continue;
    const bool is_work = analysis::role_of(answers.model.tasks[holder].type) == Role::Work;
    starters[task] = is_work ? Starter{holder} : starters[holder];
    if (hold_of(answers.analysis, answers.timeline, task) == Hold::Event) starters[task].wait = task;
  }
  return starters;
}

std::vector<Strand> find_strands(const Answers& answers, const IdVector<TaskId, Starter>& starters) {
  const analysis::Analysis& analysis = answers.analysis;
  const analysis::Dataflow& flow = analysis.flow;
  std::vector<Strand> strands;
  for (const analysis::Requirement& needed : flow.requirements) {
    strands.push_back(
        {party_of(flow, needed.second), party_of(flow, needed.first), tie_of(needed.reason), needed.buffer});
  }
  for (const ActorId actor : flow.actors.ids()) {
    if (!flow.actors[actor].is_member) continue;
    for (const ActorId earlier : analysis.members.predecessors(actor)) {
      strands.push_back({party_of(flow, actor), party_of(flow, earlier), Tie::Stream});
    }
  }
  IdVector<TaskId, uint32_t> pair_of(answers.model.tasks.size());
  for (uint32_t at = 0; at < answers.events.size(); ++at) {
    const EventPair& pair = answers.events[at];
    pair_of[pair.wait] = at;
    if (pair.from && pair.to) strands.push_back({{pair.to}, {pair.from}, Tie::Event, {}, at});
  }
  for (const TaskId task : answers.model.tasks.ids()) {
    const Role role = analysis::role_of(answers.model.tasks[task].type);
    if (role != Role::Work && role != Role::End) continue;
    if (const TaskId previous = analysis.order.work_before(task)) strands.push_back({{task}, {previous}, Tie::Stream});
    const Starter& starter = starters[task];
    if (hold_of(analysis, answers.timeline, task) == Hold::Cores)
      strands.push_back({{task}, {starter.task}, Tie::Cores});
    // The record may pass on an event from a third stream, and then the starter is not the pair's `from`.
    if (starter.task && starter.wait)
      strands.push_back({{task}, {starter.task}, Tie::Event, {}, pair_of[starter.wait]});
  }
  return strands;
}

}  // namespace

std::string_view name_of(Tie tie) {
  constexpr std::array kNames{"data", "control", "declared", "stream", "event", "cores"};
  return kNames.at(static_cast<size_t>(tie));
}

std::vector<Link> find_links(const Answers& answers) {
  const IdVector<TaskId, Starter> starters = find_starters(answers);
  std::vector<Strand> strands = find_strands(answers, starters);
  sort_unique(strands);
  std::vector<Link> links;
  for (const Strand& strand : strands) {
    if (strand.first == strand.second) continue;
    if (links.empty() || links.back().first != strand.first || links.back().second != strand.second) {
      const bool whole_tasks = !strand.first.member && !strand.second.member;
      const bool last = whole_tasks && starters[strand.second.task].task == strand.first.task;
      links.push_back({.first = strand.first, .second = strand.second, .last = last});
    }
    Link& link = links.back();
    if (link.ties.empty() || link.ties.back() != strand.tie) link.ties.push_back(strand.tie);
    if (strand.buffer) link.buffers.push_back(strand.buffer);
    if (strand.tie == Tie::Event) link.events.push_back(strand.event);
  }
  return links;
}

Neighbours neighbours_of(const std::vector<Link>& links, Party party) {
  Neighbours neighbours;
  for (const Link& link : links) {
    const bool between_tasks = link.first.task != link.second.task;
    const auto is_party = [&](Party end) { return end == party || (between_tasks && Party{end.task} == party); };
    if (is_party(link.second)) neighbours.before.push_back(&link);
    if (is_party(link.first)) neighbours.after.push_back(&link);
  }
  return neighbours;
}

Party party_of(const analysis::Dataflow& flow, ActorId actor) {
  return {flow.actors[actor].task, flow.actors[actor].is_member ? actor : ActorId()};
}

std::string name_of(const analysis::Analysis& analysis, Party party) {
  return party.member ? analysis::name_of(analysis.model, analysis.flow, analysis.flow.actors[party.member])
                      : name_of(analysis, party.task);
}

}  // namespace omc::explain
