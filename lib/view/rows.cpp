#include "view/rows.h"

#include <optional>

namespace omc::view {
namespace {

// Other compilers do not note their splits. No chip's queue is full with fewer tasks than this.
constexpr size_t kFewestTasksOfFullStream = 256;

// The earlier lane that lane `at` continues: its first task waits for that lane's last.
std::optional<uint32_t> continued_lane(const om::Model& model, const analysis::Ordering& order, uint32_t at) {
  const analysis::Lane& lane = order.lanes()[at];
  const om::TaskId wait = lane.tasks.front();
  const om::TaskId record = order.partner(wait);
  if (analysis::role_of(model.tasks[wait].type) != analysis::Role::Wait || !record || order.next(record)) return {};
  const uint32_t earlier = order.lane_of(record);
  const bool split = model.tasks[wait].reason == om::Reason::Split ||
                     (!model.notes && order.lanes()[earlier].tasks.size() >= kFewestTasksOfFullStream);
  return split && earlier < at ? std::optional(earlier) : std::nullopt;
}

}  // namespace

std::vector<Row> group_streams(const om::Model& model, const analysis::Ordering& order) {
  std::vector<Row> rows;
  std::vector<size_t> row_of;
  for (uint32_t lane = 0; lane < order.lanes().size(); ++lane) {
    const std::optional<uint32_t> earlier = continued_lane(model, order, lane);
    row_of.push_back(earlier ? row_of[*earlier] : rows.size());
    if (!earlier) rows.emplace_back();
    rows[row_of.back()].push_back(lane);
  }
  return rows;
}

}  // namespace omc::view
