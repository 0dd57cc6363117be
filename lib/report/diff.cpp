#include "report/diff.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "report/diff_parts.h"
#include "report/json_parts.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::report {
namespace {

using analysis::Role;
using om::TaskId;

bool is_matched_by_name(const ListedTask& task) {
  const Role role = analysis::role_of(task.type);
  return role == Role::Work || role == Role::End;
}

// A named launch keeps its identity when others come or go; tasks with equal keys are matched in file order.
std::string key_of(const ListedTask& task) {
  return task.op.empty() ? om::name_of(task.type) : comparable(task.op) + comparable(task.launch);
}

void match(Side& before, Side& after) {
  std::unordered_map<std::string, std::vector<TaskId>> waiting;  // last first
  waiting.reserve(before.listing.tasks.size());
  for (size_t at = before.listing.tasks.size(); at-- > 0;) {
    if (is_matched_by_name(before.listing.tasks[at])) waiting[key_of(before.listing.tasks[at])].emplace_back(at);
  }
  for (const TaskId id : after.twin.ids()) {
    if (!is_matched_by_name(after.task(id))) continue;
    const auto found = waiting.find(key_of(after.task(id)));
    if (found == waiting.end() || found->second.empty()) continue;
    after.twin[id] = found->second.back();
    before.twin[found->second.back()] = id;
    found->second.pop_back();
  }
}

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
  for (const ListedTask& task : before.tasks) unnamed[task.type][0] += is_matched_by_name(task) ? 0 : 1;
  for (const ListedTask& task : after.tasks) unnamed[task.type][1] += is_matched_by_name(task) ? 0 : 1;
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
    if (side.twin[id] || !is_matched_by_name(task)) continue;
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

std::vector<Difference> diff_model(const Listing& old_listing, const Listing& new_listing, DiffOptions options) {
  Side before{old_listing, IdVector<TaskId, TaskId>(old_listing.tasks.size())};
  Side after{new_listing, IdVector<TaskId, TaskId>(new_listing.tasks.size())};
  match(before, after);
  std::vector<Difference> out;
  compare_counts(old_listing, new_listing, out);
  compare_interfaces(old_listing, new_listing, options, out);
  list_unmatched(before, Change::Removed, out);
  list_unmatched(after, Change::Added, out);
  for (const TaskId id : after.twin.ids()) {
    if (!after.twin[id]) continue;
    const std::vector<std::string> changes = compare_tasks(before.task(after.twin[id]), after.task(id), options);
    if (!changes.empty()) out.push_back({Change::Changed, label_of(after.task(id)) + ": " + join(changes, "; ")});
  }
  compare_markers(old_listing, new_listing, options, out);
  compare_streams(before, after, out);
  compare_orderings(before, after, out);
  return out;
}

}  // namespace

std::string_view name_of(Change change) {
  constexpr std::array kNames{"count", "interface", "removed", "added", "changed", "moved", "lost order", "new order"};
  return kNames.at(static_cast<size_t>(change));
}

std::string label_of(const ListedTask& task) {
  if (task.op.empty()) return om::name_of(task.type);
  if (!task.launch.empty()) return quote(task.op + "/" + task.launch);
  return quote(task.launch_index ? fmt::format("{}/#{}", task.op, *task.launch_index) : task.op);
}

std::string comparable(const std::string& name) { return json::Writer().value(name).take(); }

std::vector<Difference> diff(const Listing& before, const Listing& after, DiffOptions options) {
  std::vector<Difference> all = diff_model(before, after, options);
  for (size_t at = 0; at < std::min(before.submodels.size(), after.submodels.size()); ++at) {
    for (const Difference& difference : diff_model(before.submodels[at], after.submodels[at], options)) {
      all.push_back({difference.change, fmt::format("model {}: {}", at + 1, difference.text)});
    }
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Difference& a, const Difference& b) { return a.change < b.change; });
  return all;
}

std::string diff_text(const std::vector<Difference>& differences, size_t most_per_change) {
  if (differences.empty()) return "no differences\n";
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
  return text + count_of(differences.size(), "difference") + "\n";
}

std::string diff_json(const std::vector<Difference>& differences) {
  json::Writer out;
  out.begin_object().field("omc_diff", kFormatVersion).key("differences").begin_array();
  for (const Difference& difference : differences) {
    out.begin_object().field("change", name_of(difference.change)).field("text", difference.text).end();
  }
  return out.end().end().take();
}

}  // namespace omc::report
