#include "report/records.h"

#include <array>
#include <charconv>

#include "report/sink.h"

namespace omc::report {
namespace {

constexpr uint64_t kClockHertz = 1'000'000'000;

// One block on one core.
struct Row {
  uint32_t core = 0;
  uint32_t task = 0;
  uint64_t token = 0;  // counts the core's rows from 1, across launches
  Nanos received = 0;
  Nanos start = 0;
  Nanos end = 0;
};

// Readers take a time of 0 as absent, and give a row to the latest boundary that is not after it. So each launch is
// one tick later than the one before it ends.
Nanos boundary(std::span<const Launch> launches, size_t at) { return launches[at].start - launches[0].start + at + 1; }

template <typename Visit>
void for_each_row(std::span<const Launch> launches, CoreIds cores, TaskIds ids, const Visit& visit) {
  std::vector<uint64_t> tokens(cores.count());
  for (size_t at = 0; at < launches.size(); ++at) {
    const Swimlane& swimlane = *launches[at].swimlane;
    const Nanos origin = boundary(launches, at);
    const uint32_t first_task = ids == TaskIds::Merged ? launches[at].first_task : 0;
    for (const UnitId unit : swimlane.by_start) {
      const Placement& place = swimlane.placements[unit];
      for (const Stay& stay : place.stays) {
        Row row{cores.of(stay), first_task + unit.index(), 0, origin + place.received, origin + place.start};
        for (uint64_t block = 1; block <= stay.blocks; ++block) {
          row.token = ++tokens[row.core];
          row.end = origin + place.start + (place.end - place.start) * block / stay.blocks;
          visit(row);
          row.received = row.start = row.end;
        }
      }
    }
  }
}

template <size_t Count>
void write_row(JsonFile& json, const std::array<uint64_t, Count>& numbers) {
  constexpr size_t kMostDigits = 20;
  std::array<char, Count*(kMostDigits + 1) + 1> text;
  char* end = text.data();
  for (const uint64_t number : numbers) {
    *end = end == text.data() ? '[' : ',';
    end = std::to_chars(end + 1, end + 1 + kMostDigits, number).ptr;
  }
  *end++ = ']';
  json.raw({text.data(), end});
  json.spill();
}

}  // namespace

Blob write_records(std::span<const Launch> launches, CoreIds cores, OutputFile& file, TaskIds ids) {
  JsonFile json(file);
  std::vector<std::string_view> core_types(cores.cube, "aic");
  core_types.resize(cores.count(), "aiv");
  json.field("chip_swimlane_level", 2).key("metadata").begin_object();
  json.field("time_source", "modelled").field("clock_freq_hz", kClockHertz);
  json.field("num_cores", cores.count()).field("core_types", core_types);
  json.key("run_boundaries").begin_array(json::Layout::Lines);
  for (size_t at = 0; at < launches.size(); ++at) write_row<2>(json, {at, boundary(launches, at)});
  json.end().field("dropped_run_boundaries", 0).end();

  json.key("aicore_tasks").begin_array();
  for_each_row(launches, cores, ids, [&](const Row& row) {
    write_row<6>(json, {row.core, row.task, row.token, row.start, row.end, row.start - row.received});
  });
  json.end().key("aicpu_tasks").begin_array();
  for_each_row(launches, cores, ids, [&](const Row& row) {
    write_row<4>(json, {row.core, row.token, row.received, row.end});
  });
  json.end();
  return json.close();
}

}  // namespace omc::report
