// A file names its groups and nothing else, so a group's ranks are taken to be the files that name it. Only the group
// of all ranks is known to hold every file.
#include "verify/meetings.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/collectives.h"
#include "analysis/names.h"
#include "om/hccl.h"
#include "om/hidden_inputs.h"
#include "support/text.h"

namespace omc::verify {
namespace {

// One rank's collectives on a channel.
struct Sequence {
  size_t rank = 0;
  std::vector<ActorId> actors;
};

// In the V forms, such as AllToAllV, each rank has counts of its own.
bool has_own_counts(const om::Op& op) { return op.type.ends_with('V') || op.type.ends_with("VC"); }

// "256 float16". The shape does not matter to the transfer.
std::string amount_of(const om::Op& op, const om::TensorDesc& desc) {
  if (has_own_counts(op)) return std::string(name_of(desc.type.dtype));
  const std::string amount = fmt::format("{} {}", desc.type.elements(), name_of(desc.type.dtype));
  return om::moves_padding(op) ? fmt::format("{} in {} bytes", amount, om::padded_for_hccl(desc)) : amount;
}

template <typename Port>
std::string amounts_of(const om::Op& op, const std::vector<Port>& ports) {
  std::vector<std::string> amounts;
  for (const Port& port : ports) {
    if (port.desc.type.dtype != DType::Undefined) amounts.push_back(amount_of(op, port.desc));
  }
  return join(amounts, " and ");
}

// All that the ranks must agree on, in words. A kernel with more inputs than outputs also computes, and its shards of a
// weight may differ from rank to rank.
std::string signature_of(const om::Op& op, bool is_routed) {
  if (is_routed) return op.type == om::kHcclSend ? amounts_of(op, op.inputs) : amounts_of(op, op.outputs);
  std::string text = printable(op.type);
  if (!op.inputs.empty() && (op.inputs.size() <= op.outputs.size() || op.outputs.empty())) {
    text += " of " + amounts_of(op, op.inputs);
  }
  if (!op.outputs.empty()) text += " into " + amounts_of(op, op.outputs);
  if (const auto* reduction = find_attr<std::string>(op.attrs, "reduction")) text += ", reduction " + quote(*reduction);
  for (const std::string_view name : {"root_rank", "rank_size", "group_size", "axis"}) {
    if (const auto* number = find_attr<int64_t>(op.attrs, name)) text += fmt::format(", {} {}", name, *number);
  }
  return text;
}

class Matcher {
 public:
  Matcher(Ranks ranks, Findings& findings) : ranks_(ranks), findings_(findings) {
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
      for (const auto& [channel, actors] :
           channels_.emplace_back(find_collectives(ranks[rank]->model, ranks[rank]->flow))) {
        std::vector<size_t>& members = members_[channel.group];
        if (members.empty() || members.back() != rank) members.push_back(rank);
      }
    }
    if (const auto world = members_.find(std::string(om::kWorldGroup)); world != members_.end()) {
      world->second.resize(ranks.size());
      std::iota(world->second.begin(), world->second.end(), 0);
    }
  }

  std::vector<Meeting> run() && {
    for (const auto& [group, members] : members_) {
      if (members.size() == 1) {
        report_lone_rank(group, members.front());
        continue;
      }
      std::vector<Sequence> sequences;
      for (const size_t rank : members) sequences.push_back(sequence_of(rank, {group}));
      match(group, "group " + quote(group), sequences, false);
      for (const Route& route : routes_of(group)) match_route(group, route);
    }
    return std::move(meetings_);
  }

 private:
  Sequence sequence_of(size_t rank, const Channel& channel) const {
    const auto found = channels_[rank].find(channel);
    return {rank, found == channels_[rank].end() ? std::vector<ActorId>() : found->second};
  }

  const om::Op& op_of(Participant at) const {
    return ranks_[at.rank]->model.ops[ranks_[at.rank]->flow.actors[at.actor].op];
  }

  // With both their ends filled in.
  std::set<Route> routes_of(const std::string& group) const {
    std::set<Route> routes;
    const std::vector<size_t>& members = members_.at(group);
    for (uint32_t own = 0; own < members.size(); ++own) {
      const auto& channels = channels_[members[own]];
      for (auto at = channels.upper_bound({group}); at != channels.end() && at->first.group == group; ++at) {
        const Route route = at->first.route.value_or(Route());
        routes.insert({route.source.value_or(own), route.destination.value_or(own), route.tag});
      }
    }
    return routes;
  }

  void match_route(const std::string& group, const Route& route) {
    const std::vector<size_t>& members = members_.at(group);
    const uint32_t source = route.source.value_or(0);
    const uint32_t destination = route.destination.value_or(0);
    const std::string title = fmt::format("group {}, from its rank {} to its rank {} with tag {}", quote(group), source,
                                          destination, route.tag);
    if (std::max(source, destination) >= members.size()) {
      findings_.verdict.unchecked.push_back(
          fmt::format("{}: only {} files have that group; give the file of every rank", title, members.size()));
      return;
    }
    match(group, title,
          {sequence_of(members[source], {group, Route{.destination = destination, .tag = route.tag}}),
           sequence_of(members[destination], {group, Route{.source = source, .tag = route.tag}})},
          true);
  }

  void match(const std::string& group, const std::string& title, const std::vector<Sequence>& sequences,
             bool is_routed) {
    size_t agreed = sequences.front().actors.size();
    for (const Sequence& other : std::span(sequences).subspan(1)) {
      agreed = std::min(agreed, compare(title, sequences.front(), other, is_routed));
    }
    bool has_open_counts = false;
    for (size_t at = 0; at < agreed; ++at) {
      Meeting& meeting = meetings_.emplace_back(Meeting{group});
      for (const Sequence& sequence : sequences) meeting.participants.push_back({sequence.rank, sequence.actors[at]});
      has_open_counts |= has_own_counts(op_of(meeting.participants.front()));
    }
    if (has_open_counts) {
      findings_.verdict.unchecked.push_back(title + ": the counts of its V forms, which differ from rank to rank");
    }
  }

  std::vector<std::string> names_in(const Sequence& sequence) const {
    const Analysis& analysis = *ranks_[sequence.rank];
    std::vector<std::string> names;
    for (const ActorId id : sequence.actors)
      names.push_back(name_of(analysis.model, analysis.flow, analysis.flow.actors[id]));
    return names;
  }

  // Returns how many collectives the two agree on. Ranks may name theirs differently. But if they have the same names
  // in another order, then equal sizes only hide that each gets the wrong data.
  size_t compare(const std::string& title, const Sequence& first, const Sequence& second, bool is_routed) {
    const std::vector<std::string> names = names_in(first);
    const std::vector<std::string> other_names = names_in(second);
    const bool same_names =
        std::multiset(names.begin(), names.end()) == std::multiset(other_names.begin(), other_names.end());
    const size_t common = std::min(names.size(), other_names.size());
    for (size_t at = 0; at < common; ++at) {
      const Participant ours{first.rank, first.actors[at]};
      const Participant theirs{second.rank, second.actors[at]};
      const bool swapped = same_names && names[at] != other_names[at];
      if (!swapped && signature_of(op_of(ours), is_routed) == signature_of(op_of(theirs), is_routed)) continue;
      const auto runs = [&](Participant side) {
        return fmt::format("rank {} runs {}: {}", side.rank, describe(ranks_, side),
                           signature_of(op_of(side), is_routed));
      };
      report(fmt::format("{}: the ranks differ at collective {}; {}, but {}", title, at, runs(ours), runs(theirs)),
             swapped ? "list the group's collectives in the same order for every rank"
                     : "give every rank the same collectives, with the same types and sizes, in the same order",
             {ours, theirs});
      return at;
    }
    if (names.size() == other_names.size()) return common;
    const Sequence& longer = names.size() > common ? first : second;
    const Sequence& shorter = names.size() > common ? second : first;
    const Participant extra{longer.rank, longer.actors[common]};
    report(fmt::format("{}: rank {} has {} there, so {} of rank {} waits for ever", title, shorter.rank,
                       count_of(common, "collective"), describe(ranks_, extra), extra.rank),
           "give every rank the same number of collectives", {extra});
    return common;
  }

  void report_lone_rank(const std::string& group, size_t rank) {
    const Participant first{rank, channels_[rank].lower_bound({group})->second.front()};
    report(fmt::format("group {}: only rank {} has it, so no other rank meets {}", quote(group), rank,
                       describe(ranks_, first)),
           "spell the group's name alike for all its ranks, and give the file of each", {first});
  }

  void report(const std::string& message, std::string_view fix, std::initializer_list<Participant> participants) {
    findings_.add(Check::Collective, [&] {
      Finding finding{.message = message, .fix = std::string(fix)};
      for (const Participant participant : participants) add_task(ranks_, participant, finding);
      return finding;
    });
  }

  Ranks ranks_;
  Findings& findings_;
  std::vector<std::map<Channel, std::vector<ActorId>>> channels_;  // of each rank
  std::map<std::string, std::vector<size_t>> members_;             // the ranks of each group
  std::vector<Meeting> meetings_;
};

}  // namespace

std::string describe(Ranks ranks, Participant participant) {
  const Analysis& analysis = *ranks[participant.rank];
  return analysis::describe(analysis.model, analysis.flow, participant.actor);
}

void add_task(Ranks ranks, Participant participant, Finding& finding) {
  finding.tasks.push_back(ranks[participant.rank]->flow.actors[participant.actor].task);
  finding.ranks.push_back(participant.rank);
}

std::vector<Meeting> find_meetings(Ranks ranks, Findings& findings) { return Matcher(ranks, findings).run(); }

}  // namespace omc::verify
