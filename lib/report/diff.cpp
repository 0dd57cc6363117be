#include "report/diff.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <optional>

#include "report/diff_parts.h"
#include "report/json_parts.h"
#include "report/outline.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"

namespace omc::report {
namespace {

using analysis::Role;
using om::TaskId;

void compare_counts(const Listing& before, const Listing& after, std::vector<Difference>& out) {
  const auto compare = [&](std::string_view what, uint64_t was, uint64_t is) {
    if (was != is) out.push_back({Change::Count, fmt::format("{} {} -> {}", what, was, is)});
  };
  compare("stream_num", before.stream_num, after.stream_num);
  compare("event_num", before.event_num, after.event_num);
  compare("notify_num", before.notify_num, after.notify_num);
  compare("memory_size", before.memory_size, after.memory_size);
  compare("weight_size", before.weight_size, after.weight_size);
  compare("models", before.submodels.size() + 1, after.submodels.size() + 1);
  std::map<om::TaskType, std::array<uint64_t, 2>> unnamed;
  for (const size_t side : {0, 1}) {
    for (const ListedTask& task : (side == 0 ? before : after).tasks) {
      if (!belongs_to_node(task) && task.type != om::TaskType::StartWait) ++unnamed[task.type].at(side);
    }
  }
  if (unnamed[om::TaskType::EventRecord] == unnamed[om::TaskType::EventWait]) {
    compare("event pairs", unnamed[om::TaskType::EventWait][0], unnamed[om::TaskType::EventWait][1]);
    unnamed.erase(om::TaskType::EventRecord);
    unnamed.erase(om::TaskType::EventWait);
  }
  for (const auto& [type, counts] : unnamed) compare(om::name_of(type) + " tasks", counts[0], counts[1]);
}

void list_unmatched(const Side& side, Change change, std::vector<Difference>& out) {
  for (const TaskId id : side.twin.ids()) {
    const ListedTask& task = side.task(id);
    if (side.twin[id] || !belongs_to_node(task)) continue;
    out.push_back(
        {change, fmt::format("{}{} on stream {}", label_of(task),
                             task.op_type.empty() ? "" : " (" + printable(task.op_type) + ")", task.stream.index())});
  }
}

// Markers that carry something, such as cache tasks, have no names. They are matched in file order among those of one
// type that precede the same work task.
void compare_markers(const Listing& before, const Listing& after, DiffOptions options, std::vector<Difference>& out) {
  std::map<std::pair<std::string, om::TaskType>, std::array<std::vector<const ListedTask*>, 2>> groups;
  for (const size_t side : {0, 1}) {
    for (const ListedTask& task : (side == 0 ? before : after).tasks) {
      if (analysis::role_of(task.type) != Role::Marker || (task.payload.empty() && !task.range)) continue;
      groups[{comparable(task.to), task.type}].at(side).push_back(&task);
    }
  }
  for (const auto& [key, sides] : groups) {
    const auto& [was, is] = sides;
    const ListedTask& first = *(is.empty() ? was : is).front();
    const std::string label =
        om::name_of(first.type) + (first.to.empty() ? " at a stream's end" : " before " + quote(first.to));
    for (size_t at = 0; at < std::max(was.size(), is.size()); ++at) {
      if (at >= std::min(was.size(), is.size())) {
        out.push_back({at < was.size() ? Change::Removed : Change::Added, label});
      } else if (const std::vector<std::string> changes = compare_tasks(*was[at], *is[at], options); !changes.empty()) {
        out.push_back({Change::Changed, label + ": " + join(changes, "; ")});
      }
    }
  }
}

void compare_twins(const Side& before, const Side& after, DiffOptions options, std::vector<Difference>& out) {
  for (const TaskId id : after.twin.ids()) {
    if (!after.twin[id]) continue;
    const std::vector<std::string> changes = compare_tasks(before.task(after.twin[id]), after.task(id), options);
    if (!changes.empty()) out.push_back({Change::Changed, label_of(after.task(id)) + ": " + join(changes, "; ")});
  }
}

std::string_view name_of(Change change) {
  constexpr std::array kNames{"count", "interface",  "removed",   "added",  "changed",
                              "moved", "lost order", "new order", "weights"};
  return kNames.at(static_cast<size_t>(change));
}

std::string_view name_of(Rename::Kind kind) { return kind == Rename::Kind::Node ? "node" : "tensor"; }

std::string differences_text(const std::vector<Difference>& differences, size_t most_per_change) {
  std::string text;
  for (size_t first = 0, at = 0; at < differences.size(); ++at) {
    const Change change = differences[at].change;
    if (change != differences[first].change) first = at;
    const bool last = at + 1 == differences.size() || differences[at + 1].change != change;
    if (at - first < most_per_change) {
      text += fmt::format("{:<12}{}\n", name_of(change), differences[at].text);
    } else if (last) {
      text += fmt::format("{:<12}and {} more; --all shows them\n", name_of(change), at + 1 - first - most_per_change);
    }
  }
  return text;
}

}  // namespace

std::string label_of(const ListedTask& task) {
  if (task.op.empty()) return om::name_of(task.type);
  if (!task.launch.empty()) return quote(task.op + "/" + task.launch);
  return quote(task.launch_index ? fmt::format("{}/#{}", task.op, *task.launch_index) : task.op);
}

std::string comparable(const std::string& name) { return json::Writer().value(name).take(); }

std::string in_model(size_t model, const std::string& text) {
  return model == 0 ? text : fmt::format("model {}: {}", model, text);
}

void diff_model(Listing& old_listing, const Listing& new_listing, size_t model, DiffOptions options, Diff& diff) {
  Matching matching;
  std::optional<analysis::Ordering> old_order;
  std::optional<analysis::Ordering> new_order;
  run_both([&] { matching = match(old_listing, new_listing); },
           [&] {
             old_order.emplace(ordering_of(old_listing));
             new_order.emplace(ordering_of(new_listing));
           });
  const Side before{old_listing, matching.old_twins, old_order.value()};
  const Side after{new_listing, matching.new_twins, new_order.value()};
  std::vector<Difference> out;
  compare_counts(old_listing, new_listing, out);
  compare_interfaces(old_listing, new_listing, options, out);
  list_unmatched(before, Change::Removed, out);
  list_unmatched(after, Change::Added, out);
  std::vector<Difference> in_schedule;
  run_both(
      [&] {
        compare_twins(before, after, options, out);
        compare_markers(old_listing, new_listing, options, out);
      },
      [&] {
        compare_streams(before, after, in_schedule);
        compare_orderings(before, after, in_schedule);
      });
  for (const std::vector<Difference>* found : {&out, &in_schedule}) {
    for (const auto& [change, text] : *found) diff.differences.push_back({change, in_model(model, text)});
  }
  std::move(matching.renames.begin(), matching.renames.end(), std::back_inserter(diff.renames));
}

Diff diff(Listing& before, const Listing& after, DiffOptions options) {
  Diff result;
  if (before.paths.empty() || after.paths.empty()) {
    diff_model(before, after, 0, options, result);
  } else {
    diff_paths(before, after, options, result);
  }
  for (size_t at = 0; at < std::min(before.submodels.size(), after.submodels.size()); ++at) {
    diff_model(before.submodels[at], after.submodels[at], at + 1, options, result);
  }
  std::ranges::stable_sort(result.differences, {}, &Difference::change);
  return result;
}

std::string diff_text(const Diff& diff, bool all) {
  std::string text = differences_text(diff.differences, all ? SIZE_MAX : kShownPerChange);
  if (all) {
    for (const Rename& rename : diff.renames) {
      text += fmt::format("{:<12}{} {} -> {}\n", "renamed", name_of(rename.kind), quote(rename.from), quote(rename.to));
    }
  } else if (!diff.renames.empty()) {
    text += fmt::format("note: a rename is no difference; --all lists {}\n", count_of(diff.renames.size(), "rename"));
  }
  for (const std::string& note : diff.notes) text += fmt::format("note: {}\n", note);
  return text + (diff.differences.empty() ? "no differences" : count_of(diff.differences.size(), "difference")) + "\n";
}

std::string diff_json(const Diff& diff) {
  JsonReport out;
  out.field("omc_diff", kFormatVersion);
  out.objects("differences", diff.differences, [&](const Difference& difference) {
    out.field("change", name_of(difference.change)).field("text", difference.text);
  });
  out.objects("renames", diff.renames, [&](const Rename& rename) {
    out.field("kind", name_of(rename.kind)).field("from", rename.from).field("to", rename.to);
  });
  out.values("notes", diff.notes);
  return out.end().take();
}

}  // namespace omc::report
