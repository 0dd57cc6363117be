#pragma once

#include <string>
#include <vector>

#include "analysis/ordering.h"
#include "report/diff.h"

// The parts of diff().
namespace omc::report {

// One of the two listings, and where each of its tasks is in the other.
struct Side {
  const Listing& listing;
  const IdVector<om::TaskId, om::TaskId>& twin;  // none for events, markers, and tasks that the other lacks
  const analysis::Ordering& order;

  const ListedTask& task(om::TaskId id) const { return listing.tasks[id.index()]; }
};

// "'attention/plan'", or the type of a task that names no op.
std::string label_of(const ListedTask& task);

// Says which model of a dynamic-shape file a line is about, unless it is the first.
std::string in_model(size_t model, const std::string& text);

// A name as JSON spells it, so that bytes that are not UTF-8 compare equal between an .om and its dump.
std::string comparable(const std::string& name);

// One model or one path, and all the paths of two models. Both add to `diff`.
void diff_model(Listing& old_listing, const Listing& new_listing, size_t model, DiffOptions options, Diff& diff);
void diff_paths(Listing& before, const Listing& after, DiffOptions options, Diff& diff);

// What differs between two versions of one task, as "block_dim 8 -> 16".
std::vector<std::string> compare_tasks(const ListedTask& before, const ListedTask& after, DiffOptions options);
void compare_interfaces(const Listing& before, const Listing& after, DiffOptions options, std::vector<Difference>& out);

// Reads no names, so it may run while match() changes them.
analysis::Ordering ordering_of(const Listing& listing);
void compare_streams(const Side& before, const Side& after, std::vector<Difference>& out);
void compare_orderings(const Side& before, const Side& after, std::vector<Difference>& out);

}  // namespace omc::report
