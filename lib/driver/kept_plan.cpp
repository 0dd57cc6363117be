// The matcher compares two task lists, and a draft has no task list yet. So the draft is first emitted with a stand-in
// plan, in which every launch has a stream of its own and every buffer has bytes of its own. In that listing a task's
// stream names its launch, and an argument's offset names its buffer.
#include "driver/kept_plan.h"

#include <algorithm>
#include <unordered_map>

#include "emit/emit.h"
#include "report/match.h"
#include "support/log.h"
#include "support/parallel.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::driver {
namespace {

using om::TaskId;
using program::BufferId;
using program::LaunchId;
using report::ListedArg;
using report::ListedTask;
using report::Listing;

program::Plan stand_in_plan(const program::Program& program) {
  program::Plan plan;
  for (const LaunchId launch : program.launches.ids()) {
    plan.tasks.entries.push_back({program::EntryKind::Launch, plan.tasks.streams.add({}), launch});
  }
  plan.tasks.entries.push_back({program::EntryKind::End, plan.tasks.streams.add({})});
  plan.tasks.stream_of_pin.assign(program.pins.size(), om::StreamId(0));
  for (const program::Buffer& buffer : program.buffers) {
    plan.memory.offsets.add(plan.memory.size);
    plan.memory.size += memory::aligned_size(buffer) + kBlockAlignment;  // so that an empty one has an address too
  }
  return plan;
}

Listing list_draft(const program::Draft& draft, const program::Plan& plan) {
  const om::Model model = emit::emit(draft, plan, {});
  return report::list_model(analysis::Analysis(model), true);
}

class Keeper {
 public:
  Keeper(Listing& earlier, const Listing& today, const program::Plan& stand_in)
      : earlier_(earlier),
        today_(today),
        starts_(stand_in.memory.offsets),
        matching_(report::match(earlier, today)),
        first_streams_(report::unsplit_streams(earlier.streams)) {
    kept_.places.resize(stand_in.tasks.entries.size());
  }

  KeptPlan run() && {
    bool any = false;
    for (const TaskId id : matching_.old_twins.ids()) {
      const LaunchId launch = launch_of(id);
      if (!launch) continue;
      kept_.places[launch] = place_of(id);
      any |= old_task(id).type != om::TaskType::EndGraph;
    }
    if (!any) return {};
    if (earlier_.streams.front().role) {
      kept_.memory_size = earlier_.memory_size;
      kept_.same_graph = matching_.same_graph;
      keep_edges();
      keep_offsets();
    }
    return std::move(kept_);
  }

 private:
  const ListedTask& old_task(TaskId id) const { return earlier_.tasks[id.index()]; }

  // None if the old task has no twin.
  LaunchId launch_of(TaskId old_id) const {
    const TaskId twin = matching_.old_twins[old_id];
    return twin ? LaunchId(today_.tasks[twin.index()].stream.index()) : LaunchId();
  }

  // A split stream counts as the one that it continues.
  size_t first_stream_of(TaskId id) const {
    return first_streams_[report::find_stream(earlier_.streams, old_task(id).stream)];
  }

  schedule::KeptPlace place_of(TaskId id) const {
    const report::ListedStream& stream = earlier_.streams[first_stream_of(id)];
    const bool is_parallel = stream.role.value_or(om::StreamRole::Parallel) == om::StreamRole::Parallel;
    return {is_parallel ? std::optional(stream.id.index()) : std::nullopt, id.index()};
  }

  // A pair orders the last launch before its record and the first one after its wait. A split may lie between.
  void keep_edges() {
    std::vector<LaunchId> last_on(earlier_.streams.size());
    std::vector<std::vector<LaunchId>> awaited_on(earlier_.streams.size());
    std::unordered_map<uint32_t, LaunchId> recorded_after;
    for (const TaskId id : matching_.old_twins.ids()) {
      const ListedTask& task = old_task(id);
      const size_t stream = first_stream_of(id);
      const analysis::Role role = analysis::role_of(task.type);
      if (role == analysis::Role::Record) {
        recorded_after[task.event.index()] = last_on[stream];
      } else if (role == analysis::Role::Wait && task.reason == om::Reason::Memory) {
        if (const LaunchId from = recorded_after[task.event.index()]) awaited_on[stream].push_back(from);
      } else if (const LaunchId launch = launch_of(id)) {
        for (const LaunchId from : std::exchange(awaited_on[stream], {})) kept_.edges.push_back({from, launch});
        last_on[stream] = launch;
      }
    }
  }

  void keep_offsets() {
    kept_.offsets.resize(starts_.size());
    for (const TaskId id : matching_.old_twins.ids()) {
      if (!matching_.old_twins[id]) continue;
      const ListedTask& twin = today_.tasks[matching_.old_twins[id].index()];
      keep_offsets(old_task(id).args, twin.args);
      keep_offsets(old_task(id).other_ports, twin.other_ports);
    }
  }

  // A buffer stays where the task that writes it had it. After an edit, an input may be another tensor than before.
  void keep_offsets(const std::vector<ListedArg>& old_args, const std::vector<ListedArg>& new_args) {
    for (size_t at = 0; at < std::min(old_args.size(), new_args.size()); ++at) {
      const ListedArg& was = old_args[at];
      const ListedArg& is = new_args[at];
      const bool tells = is.kind == "output" || is.kind == "workspace" || (is.kind == "input" && kept_.same_graph);
      if (!tells || was.kind != is.kind || !was.offset || !is.offset) continue;
      const auto above = std::upper_bound(starts_.begin(), starts_.end(), *is.offset);
      if (above == starts_.begin()) continue;
      const BufferId buffer(static_cast<size_t>(above - starts_.begin()) - 1);
      const uint64_t inside = *is.offset - starts_[buffer];
      if (!kept_.offsets[buffer] && *was.offset >= inside) kept_.offsets[buffer] = *was.offset - inside;
    }
  }

  const Listing& earlier_;
  const Listing& today_;
  const IdVector<BufferId, uint64_t>& starts_;  // in the stand-in plan
  report::Matching matching_;
  std::vector<size_t> first_streams_;
  KeptPlan kept_;
};

}  // namespace

KeptPlan read_kept_plan(const Path& earlier, const program::Draft& draft, Diagnostics& diagnostics) {
  const log::Pass pass("match the kept plan");
  const program::Plan stand_in = stand_in_plan(draft.program);
  Listing before;
  Listing today;
  run_both([&] { before = report::read_listing(earlier); }, [&] { today = list_draft(draft, stand_in); });
  report::reduce_to_revision(today, before.revision);
  KeptPlan kept = Keeper(before, today, stand_in).run();
  if (kept.empty()) {
    diagnostics.warn("{} has none of the model's nodes, so --keep_schedule keeps nothing", quote(earlier.native()));
  }
  return kept;
}

}  // namespace omc::driver
