#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "explain/answers.h"

namespace omc::explain {

// One end of a link: a work task or END_GRAPH, or one member of a SuperKernel's task.
struct Party {
  om::TaskId task;
  analysis::ActorId member;

  auto operator<=>(const Party&) const = default;
};

enum class Tie : uint8_t {
  Data,      // the later reads what the earlier writes
  Control,   // the graph has a control edge
  Declared,  // one launch of an op is declared to follow another
  Stream,    // the earlier is the work just before it on its stream, or in its SuperKernel
  Event,     // an event pair lies between them
  Cores,     // the later waited for cores until the earlier gave them up
};

// "data", "control" and so on.
std::string_view name_of(Tie tie);

// `second` waits for `first`.
struct Link {
  Party first;
  Party second;
  std::vector<Tie> ties;
  std::vector<analysis::BufferId> buffers;  // those of Tie::Data
  std::vector<uint32_t> events;             // those of Tie::Event, as positions in Answers::events
  bool last = false;  // of all that `second` waits for, this came last in the modelled run, and so set its start
};

// Every direct reason for which one task or member waits for another, with one link for each pair of them.
// In order of `second`, then of `first`.
std::vector<Link> find_links(const Answers& answers);

// The links that end at a party, and those that start there. A SuperKernel also has those of its members that lead
// outside it.
struct Neighbours {
  std::vector<const Link*> before;
  std::vector<const Link*> after;
};
Neighbours neighbours_of(const std::vector<Link>& links, Party party);

Party party_of(const analysis::Dataflow& flow, analysis::ActorId actor);
// As in the file, and so not safe to print.
std::string name_of(const analysis::Analysis& analysis, Party party);

}  // namespace omc::explain
