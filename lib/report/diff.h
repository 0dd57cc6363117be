#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "report/listing.h"
#include "report/match.h"

namespace omc::report {

enum class Change : uint8_t { Count, Interface, Removed, Added, Changed, Moved, LostOrder, NewOrder, Weights };

struct Difference {
  Change change = Change::Count;
  std::string text;  // safe to print
};

struct DiffOptions {
  bool addresses = false;  // offsets count too
};

struct Diff {
  std::vector<Difference> differences;  // sorted by kind of change
  std::vector<Rename> renames;          // these are no differences
  std::vector<std::string> notes;       // on what was not compared
};

// Tasks are matched by match(), which gives `before` the new names. The ids of streams and events do not count, nor
// does the place where a stream is split.
Diff diff(Listing& before, const Listing& after, DiffOptions options = {});
// Leaves one gear of each listing that has gears, so that it can also be compared with a model of that one shape.
void keep_gear(Listing& before, Listing& after, uint32_t gear);
// Adds the constants whose values differ to the diff of two .om files. Throws an Error for a tasks.json.
void diff_weights(const Path& old_file, const Path& new_file, Diff& diff);

// The lines that text shows of each kind of difference, unless `all` is set. Only then does it show the renames.
constexpr size_t kShownPerChange = 20;

std::string diff_text(const Diff& diff, bool all);
std::string diff_json(const Diff& diff);

}  // namespace omc::report
