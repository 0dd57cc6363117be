// Each branch's task list goes between two steering launches, and its buffers into the arena of its choice. A branch
// has streams of its own, since a stream runs all its tasks once it is started. It needs no event ids of its own: only
// one branch of a choice runs, and the choices of a region run one after the other. So all the branches in a region
// take their ids from just above that region's.
#include "driver/join_plans.h"

#include <algorithm>

namespace omc::driver {
namespace {

using om::EventId;
using om::StreamId;
using program::Entry;
using program::EntryKind;
using program::LaunchId;
using program::Region;
using program::RegionId;

// What a region gets from the one around it. The outermost has the defaults.
struct Frame {
  StreamId outer_stream;
  LaunchId entry;  // the steering launches before and after it
  LaunchId exit;
  uint32_t first_event = 0;
  uint64_t first_byte = 0;
};

class Joiner {
 public:
  Joiner(const program::Program& whole, const program::Regions& regions, const RegionPlans& plans)
      : regions_(regions), plans_(plans) {
    memory_.offsets.resize(whole.buffers.size());
    tasks_.stream_of_pin.resize(whole.pins.size());
  }

  program::Plan run() && {
    const RegionId outermost(0);
    add_region(outermost, {});
    memory_.size = plans_[outermost].plan.memory.size;
    memory_.zero_copy_size = plans_[outermost].plan.memory.zero_copy_size;
    return {std::move(tasks_), std::move(memory_)};
  }

 private:
  using Streams = IdVector<StreamId, StreamId>;

  Streams add_streams(const RegionPlan& planned, const Frame& frame) {
    const program::TaskList& list = planned.plan.tasks;
    IdVector<StreamId, bool> has_tasks(list.streams.size());
    for (const Entry& entry : list.entries) has_tasks[entry.stream] = true;
    Streams streams;
    for (const StreamId stream : list.streams.ids()) {
      if (planned.ends_on_outer_stream && stream == planned.last_stream()) {
        streams.push_back(frame.outer_stream);
        continue;
      }
      om::StreamInfo info = list.streams[stream];
      if (info.continues) info.continues = streams[info.continues];
      streams.push_back(tasks_.streams.add(std::move(info)));
      if (frame.entry && has_tasks[stream]) tasks_.started_by[frame.entry].push_back(streams.back());
    }
    return streams;
  }

  void add_region(RegionId id, const Frame& frame) {
    const Region& region = regions_[id];
    const RegionPlan& planned = plans_[id];
    const program::Plan& plan = planned.plan;
    const Streams streams = add_streams(planned, frame);
    for (const program::PinId pin : region.draft_pins.ids())
      tasks_.stream_of_pin[region.draft_pins[pin]] = streams[plan.tasks.stream_of_pin[pin]];
    for (const program::BufferId buffer : region.draft_buffers.ids()) {
      if (region.draft_buffers[buffer])
        memory_.offsets[region.draft_buffers[buffer]] = frame.first_byte + plan.memory.offsets[buffer];
    }
    const bool needs_join = frame.entry && !planned.ends_on_outer_stream;
    const EventId join(frame.first_event + plan.tasks.event_num);
    const uint32_t events_end = join.index() + (needs_join ? 1 : 0);
    tasks_.event_num = std::max(tasks_.event_num, events_end);

    IdVector<LaunchId, const Region::Inner*> choice_at(region.program.launches.size());
    for (const Region::Inner& inner : region.choices) choice_at[inner.launch] = &inner;
    for (Entry entry : plan.tasks.entries) {
      const Region::Inner* inner = entry.launch ? choice_at[entry.launch] : nullptr;
      entry.stream = streams[entry.stream];
      entry.launch = entry.launch ? region.draft_launches[entry.launch] : frame.exit;
      if (entry.event) entry.event = EventId(frame.first_event + entry.event.index());
      if (inner != nullptr && entry.kind == EntryKind::Record) entry.launch = inner->choice->end;
      if (inner != nullptr && entry.kind == EntryKind::Launch) {
        add_choice(*inner, {.outer_stream = entry.stream,
                            .first_event = events_end,
                            .first_byte = frame.first_byte + plan.memory.offsets[inner->arena]});
      } else if (entry.kind != EntryKind::End || !frame.entry) {
        tasks_.entries.push_back(entry);
      } else if (needs_join) {
        tasks_.entries.push_back({EntryKind::Record, entry.stream, frame.exit, join, om::Reason::Join});
        tasks_.entries.push_back({EntryKind::Wait, frame.outer_stream, frame.exit, join, om::Reason::Join});
      }
    }
  }

  void add_choice(const Region::Inner& inner, Frame frame) {
    for (size_t at = 0; at < inner.branches.size(); ++at) {
      frame.entry = inner.choice->branches[at].entry;
      frame.exit = inner.choice->launch_after(at);
      tasks_.entries.push_back({EntryKind::Launch, frame.outer_stream, frame.entry});
      add_region(inner.branches[at], frame);
    }
    tasks_.entries.push_back({EntryKind::Launch, frame.outer_stream, inner.choice->end});
  }

  const program::Regions& regions_;
  const RegionPlans& plans_;
  program::TaskList tasks_;
  program::MemoryPlan memory_;
};

}  // namespace

program::Plan join_plans(const program::Program& whole, const program::Regions& regions, const RegionPlans& plans) {
  return Joiner(whole, regions, plans).run();
}

}  // namespace omc::driver
