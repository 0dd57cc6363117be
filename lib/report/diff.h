#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "report/listing.h"

namespace omc::report {

enum class Change : uint8_t { Count, Interface, Removed, Added, Changed, Moved, LostOrder, NewOrder };

// "count", "lost order" and so on.
std::string_view name_of(Change change);

struct Difference {
  Change change = Change::Count;
  std::string text;  // safe to print
};

struct DiffOptions {
  bool addresses = false;  // offsets count too
};

// Sorted by kind of change. Tasks are matched by op and launch; the ids of streams and events do not count, nor does
// the place where a stream is split.
std::vector<Difference> diff(const Listing& before, const Listing& after, DiffOptions options = {});

// `most_per_change` of each kind, and a closing count.
std::string diff_text(const std::vector<Difference>& differences, size_t most_per_change);
std::string diff_json(const std::vector<Difference>& differences);

}  // namespace omc::report
