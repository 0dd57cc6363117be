#include "view/rows.h"

#include <algorithm>
#include <optional>

#include "explain/events.h"

namespace omc::view {
namespace {

using analysis::Lane;
using analysis::Ordering;
using analysis::Role;
using om::TaskId;

std::optional<uint32_t> guessed_origin(const analysis::Analysis& analysis, const Lane& lane) {
  if (!explain::looks_like_split(analysis, lane.tasks.front())) return {};
  return analysis.order.lane_of(analysis.order.partner(lane.tasks.front()));
}

std::optional<uint32_t> noted_origin(const om::CompileNotes& notes, const Ordering& order, const Lane& lane) {
  if (lane.stream.index() >= notes.streams.size()) return {};
  const om::StreamId origin = notes.streams[lane.stream.index()].continues;
  const auto found = std::lower_bound(order.lanes().begin(), order.lanes().end(), origin,
                                      [](const Lane& other, om::StreamId stream) { return other.stream < stream; });
  if (found == order.lanes().end() || found->stream != origin) return {};
  return order.lane_of(found->tasks.front());
}

bool work_may_overlap(const om::Model& model, const Ordering& order, const Lane& earlier, const Lane& later) {
  const auto is_work = [&](TaskId task) { return analysis::role_of(model.tasks[task].type) == Role::Work; };
  const auto last = std::find_if(earlier.tasks.rbegin(), earlier.tasks.rend(), is_work);
  const auto first = std::find_if(later.tasks.begin(), later.tasks.end(), is_work);
  return last != earlier.tasks.rend() && first != later.tasks.end() && !order.before(*last, *first);
}

}  // namespace

std::vector<Row> group_streams(const analysis::Analysis& analysis) {
  const om::Model& model = analysis.model;
  const Ordering& order = analysis.order;
  const std::vector<Lane>& lanes = order.lanes();
  std::vector<Row> rows;
  std::vector<size_t> row_of;
  for (uint32_t lane = 0; lane < lanes.size(); ++lane) {
    const std::optional<uint32_t> origin =
        model.notes ? noted_origin(*model.notes, order, lanes[lane]) : guessed_origin(analysis, lanes[lane]);
    const bool joins = origin && *origin < lane && rows[row_of[*origin]].back() == *origin &&
                       !work_may_overlap(model, order, lanes[*origin], lanes[lane]);
    row_of.push_back(joins ? row_of[*origin] : rows.size());
    if (!joins) rows.emplace_back();
    rows[row_of.back()].push_back(lane);
  }
  return rows;
}

}  // namespace omc::view
