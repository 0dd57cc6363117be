#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/analysis.h"
#include "verify/checks.h"

// The parts of verify_ranks().
namespace omc::verify {

// One run of each rank's file. A rank's number is its position.
using Ranks = std::span<const Analysis* const>;

struct Participant {
  size_t rank = 0;
  ActorId actor;
};

// Collectives that run together, one on each rank of a group. None of them ends before all have started.
struct Meeting {
  std::string group;
  std::vector<Participant> participants;
};

// Matches the ranks' collectives as the communication library does, by counting, and reports where they disagree.
// A group's meetings end there.
std::vector<Meeting> find_meetings(Ranks ranks, Findings& findings);

// These need runs that complete on each rank alone.
void check_circular_waits(Ranks ranks, const std::vector<Meeting>& meetings, Findings& findings);
void check_held_cores(const Analysis& analysis, size_t rank, Findings& findings);

// "'sum' (task 4, stream 1)".
std::string describe(Ranks ranks, Participant participant);
void add_task(Ranks ranks, Participant participant, Finding& finding);

}  // namespace omc::verify
