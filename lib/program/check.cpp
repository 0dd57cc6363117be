#include "program/check.h"

#include <algorithm>

#include "support/error.h"

namespace omc::program {
namespace {

// Makes `require(holds, fault)` for the rules about one thing, such as launch 7.
auto rules_of(std::string_view kind, size_t index) {
  return [=](bool holds, std::string_view fault) {
    if (!holds) fail("{} {} of the program to plan {}. This is a fault in omc; please report it", kind, index, fault);
  };
}

template <typename IdType, typename Item>
bool has(const IdVector<IdType, Item>& items, IdType id) {
  return id && id.index() < items.size();
}

void check_launch(const Program& program, LaunchId id) {
  const Launch& launch = program.launches[id];
  const auto require = rules_of("launch", id.index());
  const auto is_earlier = [&](LaunchId other) { return other && other < id; };
  require(launch.cost >= 0, "has a negative cost");
  require(launch.steps > 0, "has no steps");
  for (const Dependency& need : launch.dependencies) require(is_earlier(need.on), "depends on no earlier launch");
  require(!launch.listed_after || is_earlier(launch.listed_after), "is listed after no earlier launch");
  require(!launch.pin || has(program.pins, launch.pin), "has an unknown pin");
  if (!launch.same_stream_as) return;
  require(is_earlier(launch.same_stream_as), "shares the stream of no earlier launch");
  require(!launch.pin && !program.launches[launch.same_stream_as].pin, "shares a stream despite a pin");
}

void check_buffer(const Program& program, BufferId id) {
  const Buffer& buffer = program.buffers[id];
  const auto require = rules_of("buffer", id.index());
  const bool is_callers = buffer.kind == BufferKind::Input || buffer.kind == BufferKind::Output;
  require(!is_callers || !buffer.pinned_offset, "belongs to the caller, and is pinned");
  for (const Use& use : buffer.uses) {
    require(has(program.launches, use.launch), "is used by an unknown launch");
    require(use.first_step <= use.last_step && use.last_step < program.launches[use.launch].steps,
            "is used in steps that the launch lacks");
  }
}

void check_in_place(const Program& program, size_t position) {
  const InPlace& pair = program.in_place[position];
  const auto require = rules_of("in-place pair", position);
  require(has(program.launches, pair.launch) && program.launches[pair.launch].steps == 1, "has no launch of one step");
  for (const BufferId id : {pair.input, pair.output}) {
    require(has(program.buffers, id), "has an unknown buffer");
    require(program.buffers[id].kind == BufferKind::Temporary && !program.buffers[id].pinned_offset,
            "has a buffer that is pinned or not temporary");
  }
  const std::vector<Use>& uses = program.buffers[pair.output].uses;
  require(std::none_of(uses.begin(), uses.end(), [&](const Use& use) { return use.launch < pair.launch; }),
          "has an output that an earlier launch uses");
}

}  // namespace

void check(const Program& program) {
  for (const LaunchId id : program.launches.ids()) check_launch(program, id);
  for (const BufferId id : program.buffers.ids()) check_buffer(program, id);
  for (size_t position = 0; position < program.in_place.size(); ++position) check_in_place(program, position);
}

}  // namespace omc::program
