// A vector clock per member, over the stream labels of its SuperKernel. Costs O((members + events) x labels).
#include "analysis/members.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "analysis/names.h"
#include "support/error.h"
#include "support/limits.h"

namespace omc::analysis {

MemberOrder::MemberOrder(const om::Model& model, const Dataflow& flow) : positions_(flow.actors.size()) {
  for (const Actor& actor : flow.actors) {
    if (!actor.is_member) add_super_kernel(model, flow, actor.task);
  }
}

void MemberOrder::add_super_kernel(const om::Model& model, const Dataflow& flow, TaskId task) {
  std::map<std::string_view, ActorId> last_of_label;
  std::map<uint32_t, ActorId> senders;
  for (const Actor& actor : flow.members_of(task)) {
    const ActorId id = flow.id_of(actor);
    const om::MemberInfo& info = member_info(model, actor);
    ActorId& last = last_of_label[info.stream];
    Member member{last ? of(last).label : static_cast<uint32_t>(last_of_label.size() - 1), info.overlaps};
    if (last) member.predecessors.push_back(last);
    last = id;
    for (const uint32_t event : info.receive_events) {
      if (const auto sender = senders.extract(event)) {
        member.predecessors.push_back(sender.mapped());
      } else {
        problems_.push_back(fmt::format("{} waits for memory event {}, which no earlier member sends",
                                        describe(model, flow, id), event));
      }
    }
    for (const uint32_t event : info.send_events) {
      if (senders.try_emplace(event, id).second) continue;
      problems_.push_back(fmt::format("{} sends memory event {} again before any member has taken it",
                                      describe(model, flow, id), event));
    }
    if ((clock_entries_ += last_of_label.size()) > limits::kClockEntries) {
      fail("{} has too many stream labels to analyse", describe(model, flow, task));
    }
    member.clock.resize(last_of_label.size());
    for (const ActorId earlier : member.predecessors) {
      const std::vector<uint32_t>& seen = of(earlier).clock;
      for (size_t at = 0; at < seen.size(); ++at) member.clock[at] = std::max(member.clock[at], seen[at]);
    }
    member.clock[member.label] = id.index() + 1;
    positions_[id] = static_cast<uint32_t>(members_.size());
    members_.push_back(std::move(member));
  }
  for (const auto& [event, sender] : senders) {
    problems_.push_back(
        fmt::format("{} sends memory event {}, which no later member waits for", describe(model, flow, sender), event));
  }
}

bool MemberOrder::feeds(ActorId first, ActorId second) const {
  const std::vector<uint32_t>& seen = of(second).clock;
  return first < second && of(first).label < seen.size() && seen[of(first).label] > first.index();
}

bool MemberOrder::before(ActorId first, ActorId second) const {
  return feeds(first, second) && second.index() - first.index() > of(first).overlaps;
}

std::vector<std::vector<ActorId>> members_by_label(const om::Model& model, const Dataflow& flow, TaskId task) {
  std::vector<std::vector<ActorId>> labels;
  std::map<std::string_view, size_t> positions;
  for (const Actor& member : flow.members_of(task)) {
    const auto [entry, is_new] = positions.try_emplace(member_info(model, member).stream, labels.size());
    if (is_new) labels.emplace_back();
    labels[entry->second].push_back(flow.id_of(member));
  }
  return labels;
}

const om::MemberInfo& member_info(const om::Model& model, const Actor& member) {
  static const om::MemberInfo kNone;
  const om::Op& op = model.ops[member.op];
  return op.member ? model.members[*op.member] : kNone;
}

}  // namespace omc::analysis
