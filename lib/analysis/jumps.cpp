#include "analysis/jumps.h"

#include <algorithm>
#include <map>
#include <set>

#include "om/attr_names.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::analysis {

using om::TaskType;

Jumps::Jumps(const om::Model& model) : model_(model), places_(model_.tasks.size()) {
  std::map<StreamId, std::vector<TaskId>> by_stream;
  for (const TaskId id : model_.tasks.ids()) {
    const om::Task& task = model_.tasks[id];
    by_stream[task.stream].push_back(id);
    if (!is_control(task.type)) continue;
    if (!task.op || (task.type != TaskType::StreamActive && model_.ops[task.op].labels.empty())) {
      fail("task {} is a {} whose op does not say where it leads", id.index(), om::name_of(task.type));
    }
  }
  for (auto& [stream, tasks] : by_stream) {
    for (uint32_t at = 0; at < tasks.size(); ++at) places_[tasks[at]] = {static_cast<uint32_t>(lanes_.size()), at};
    lanes_.push_back({stream, std::move(tasks)});
  }
  find_marks();
  find_starts();
  for (const Lane& lane : lanes_) find_joins(lane);
}

void Jumps::find_marks() {
  for (const TaskId id : model_.tasks.ids()) {
    if (model_.tasks[id].type != TaskType::LabelSet) continue;
    const uint32_t label = model_.ops[model_.tasks[id].op].labels[0];
    if (!marks_.emplace(label, id).second) fail("label {} is marked twice", label);
  }
}

// As in the loader, it is the op that keeps a stream from starting with the run, and the task that starts it.
void Jumps::find_starts() {
  std::vector<bool> held(lanes_.size());
  for (const om::Op& op : model_.ops) {
    if (op.started_streams.empty()) continue;
    if (op.foreign() && find_attr<std::string>(op.attrs, om::attr::kHoldsStreams) == nullptr) {
      fail("op {} lacks {}, so it starts streams that are running already", quote(op.name), om::attr::kHoldsStreams);
    }
    for (const StreamId stream : op.started_streams) {
      if (const std::optional<uint32_t> lane = lane_of(stream)) held[*lane] = true;
    }
  }
  for (uint32_t lane = 0; lane < lanes_.size(); ++lane) {
    if (!held[lane]) heads_.push_back(lane);
  }
  std::map<OpId, size_t> earlier_tasks;
  for (const TaskId id : model_.tasks.ids()) {
    const om::Task& task = model_.tasks[id];
    if (task.type != TaskType::StreamActive) continue;
    const std::vector<StreamId>& streams = model_.ops[task.op].started_streams;
    const size_t at = earlier_tasks[task.op]++;
    if (at >= streams.size()) fail("task {} is a STREAM_ACTIVE for which its op lists no stream", id.index());
    starts_.emplace(id.index(), streams[at]);
  }
}

uint32_t Jumps::target(TaskId jump, uint32_t label) const {
  const TaskId mark = mark_of(label);
  if (!mark) fail("task {} jumps to label {}, which no task marks", jump.index(), label);
  if (places_[mark].lane != places_[jump].lane) {
    fail("task {} jumps to another stream, {}", jump.index(), model_.tasks[mark].stream.index());
  }
  if (mark < jump)
    fail("task {} jumps back to task {}, so the tasks between them are a loop", jump.index(), mark.index());
  return places_[mark].position;
}

// Goes backwards, and notes for each position the next label that every way on from it passes. The ways on from a
// switch have met once the earliest of them has been moved on so often that only one is left.
void Jumps::find_joins(const Lane& lane) {
  std::vector<uint32_t> passes(lane.tasks.size());
  auto next_label = static_cast<uint32_t>(lane.tasks.size());
  for (auto position = static_cast<uint32_t>(lane.tasks.size()); position-- > 0;) {
    const TaskId id = lane.tasks[position];
    const om::Task& task = model_.tasks[id];
    if (task.type == TaskType::StreamLabelGoto || task.type == TaskType::StreamLabelSwitchByIndex) {
      std::set<uint32_t> ways;
      for (const uint32_t label : model_.ops[task.op].labels) ways.insert(target(id, label));
      while (ways.size() > 1) ways.insert(passes[ways.extract(ways.begin()).value()]);
      next_label = joins_[id.index()] = *ways.begin();
    }
    passes[position] = next_label;
    if (task.type == TaskType::LabelSet) next_label = position;
  }
}

std::optional<uint32_t> Jumps::lane_of(StreamId stream) const {
  const auto found = std::ranges::lower_bound(lanes_, stream, {}, &Lane::stream);
  if (found == lanes_.end() || found->stream != stream) return std::nullopt;
  return static_cast<uint32_t>(found - lanes_.begin());
}

TaskId Jumps::mark_of(uint32_t label) const {
  const auto found = marks_.find(label);
  return found == marks_.end() ? TaskId() : found->second;
}

std::optional<uint32_t> Jumps::lane_started_by(TaskId task) const { return lane_of(starts_.at(task.index())); }

bool Jumps::has_effect(TaskId task) const {
  const TaskType type = model_.tasks[task].type;
  return type == TaskType::StreamActive ? lane_started_by(task).has_value() : !is_label_or_start(type);
}

}  // namespace omc::analysis
