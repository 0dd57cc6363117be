// Two files with gears or branches are compared path by path. Gears are paired by their values, and the paths of one
// gear by their order, so that a renamed branch is no difference.
#include <map>
#include <set>

#include "report/diff_parts.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::report {
namespace {

using PathKey = std::pair<std::vector<int64_t>, size_t>;

std::vector<PathKey> keys_of(const std::vector<Listing>& paths) {
  std::map<std::vector<int64_t>, size_t> earlier;
  std::vector<PathKey> keys;
  keys.reserve(paths.size());
  for (const Listing& listing : paths) keys.emplace_back(listing.path.gear_values, earlier[listing.path.gear_values]++);
  return keys;
}

std::string title_of(const ListedPath& path) {
  return path.name.empty() ? "the path without branches" : printable(path.name);
}

// Keeps each difference once, however many paths have it.
class Merger {
 public:
  void add(const ListedPath& path, Diff found, Diff& into) {
    ++paths_;
    for (Difference& difference : found.differences) {
      const auto [entry, is_new] = positions_.try_emplace({difference.change, difference.text}, merged_.size());
      if (is_new) merged_.push_back({std::move(difference), title_of(path)});
      Merged& merged = merged_[entry->second];
      if (std::exchange(merged.last_path, paths_) != paths_) ++merged.paths;
    }
    for (Rename& rename : found.renames) {
      if (renamed_.emplace(rename.kind, rename.from, rename.to).second) into.renames.push_back(std::move(rename));
    }
  }

  // What all paths share needs no path's name.
  void finish(Diff& into) {
    for (Merged& merged : merged_) {
      const std::string others = merged.paths == 1 ? "" : " and " + count_of(merged.paths - 1, "other path");
      if (merged.paths < paths_)
        merged.difference.text = fmt::format("{}{}: {}", merged.first, others, merged.difference.text);
      into.differences.push_back(std::move(merged.difference));
    }
  }

 private:
  struct Merged {
    Difference difference;
    std::string first;  // the first path that has it
    size_t paths = 0;
    size_t last_path = 0;
  };

  size_t paths_ = 0;
  std::vector<Merged> merged_;
  std::map<std::pair<Change, std::string>, size_t> positions_;
  std::set<std::tuple<Rename::Kind, std::string, std::string>> renamed_;
};

bool keep_gear(Listing& listing, uint32_t gear) {
  if (listing.paths.empty() || !listing.paths.front().path.gear) return false;
  const uint32_t last = listing.paths.back().path.gear.value_or(0);
  std::erase_if(listing.paths, [&](const Listing& path) { return path.path.gear != gear; });
  if (listing.paths.empty()) fail("--gear: there is no gear {}; {} has gears 0 to {}", gear, quote(listing.name), last);
  for (Listing& path : listing.paths) path.path.gear_values.clear();
  if (listing.paths.size() == 1) listing = Listing(std::move(listing.paths.front()));
  return true;
}

}  // namespace

void diff_paths(Listing& before, const Listing& after, DiffOptions options, Diff& diff) {
  std::map<PathKey, size_t> unpaired;
  for (const PathKey& key : keys_of(before.paths)) unpaired.emplace(key, unpaired.size());
  const std::vector<PathKey> keys = keys_of(after.paths);
  Merger merger;
  for (size_t at = 0; at < keys.size(); ++at) {
    const Listing& path = after.paths[at];
    if (const auto twin = unpaired.extract(keys[at])) {
      Diff found;
      diff_model(before.paths[twin.mapped()], path, 0, options, found);
      merger.add(path.path, std::move(found), diff);
    } else {
      diff.differences.push_back({Change::Added, title_of(path.path)});
    }
  }
  for (const auto& [key, at] : unpaired) diff.differences.push_back({Change::Removed, title_of(before.paths[at].path)});
  merger.finish(diff);
}

void keep_gear(Listing& before, Listing& after, uint32_t gear) {
  const bool old_has_gears = keep_gear(before, gear);
  if (!keep_gear(after, gear) && !old_has_gears) fail("--gear: neither model has gears");
}

}  // namespace omc::report
