// The filters of `omc dump`.
#include <algorithm>

#include "report/dump_parts.h"
#include "report/json_parts.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/verify.h"

namespace omc::report {
namespace {

using analysis::Analysis;
using analysis::Role;

template <typename T, typename Item>
bool contains(const std::vector<T>& list, const Item& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

bool has_stream(const om::Model& model, uint32_t stream) {
  return stream < model.stream_num || std::any_of(model.tasks.begin(), model.tasks.end(),
                                                  [&](const om::Task& task) { return task.stream.index() == stream; });
}

void keep_selected(const Analysis& analysis, const DumpOptions& options, Listing& listing) {
  const IdVector<om::TaskId, bool> selected = select_tasks(analysis, options);
  std::vector<ListedTask> kept;
  for (const om::TaskId id : selected.ids()) {
    if (selected[id]) kept.push_back(std::move(listing.tasks[id.index()]));
  }
  listing.tasks = std::move(kept);
}

}  // namespace

void check_filters(const om::File& file, const DumpOptions& options) {
  Diagnostics faults;
  for (const uint32_t stream : options.streams) {
    const auto has_it = [&](const om::Model& model) { return has_stream(model, stream); };
    if (std::any_of(file.models.begin(), file.models.end(), has_it)) continue;
    faults.error("--stream: there is no stream {}; the model has {}, numbered from 0", stream,
                 count_of(file.models.front().stream_num, "stream"));
  }
  std::vector<std::string_view> names;
  for (const om::Model& model : file.models) {
    for (const om::Op& op : model.ops) names.push_back(op.name);
  }
  for (const std::string& op : options.ops) {
    if (!contains(names, op)) faults.error("--op: no op is named {}{}", quote(op), did_you_mean(op, names));
  }
  faults.throw_errors();
}

IdVector<om::TaskId, bool> select_tasks(const Analysis& analysis, const DumpOptions& options) {
  const om::Model& model = analysis.model;
  IdVector<om::TaskId, bool> named(model.tasks.size());
  for (const analysis::Actor& actor : analysis.flow.actors) {
    if (contains(options.ops, model.ops[actor.op].name)) named[actor.task] = true;
  }
  IdVector<om::TaskId, bool> selected(model.tasks.size());
  for (const om::TaskId id : model.tasks.ids()) {
    const Role role = analysis::role_of(model.tasks[id].type);
    const bool is_event = role == Role::Record || role == Role::Wait;
    const OrderedPair pair = is_event ? ordered_by(analysis, id) : OrderedPair{id, id};
    selected[id] = (is_event || !options.events_only) &&
                   (options.streams.empty() || contains(options.streams, model.tasks[id].stream.index())) &&
                   (options.ops.empty() || (pair.from && named[pair.from]) || (pair.to && named[pair.to]));
  }
  return selected;
}

void dump_json(const om::File& file, const DumpOptions& options, const Sink& sink) {
  check_filters(file, options);
  const analysis::Survey survey = verify::survey_of(file, options.gear);
  Listing listing = list_file(file, survey);
  listing.filtered = options.filters() || options.gear;
  if (options.filters()) {
    keep_selected(*survey.whole(), options, listing);
    for (size_t at = 1; at < file.models.size(); ++at)
      keep_selected(Analysis(file.models[at]), options, listing.submodels[at - 1]);
    auto path = listing.paths.begin();
    for (const analysis::Run& run : survey.runs) {
      if (survey.paths && !run.repeats) keep_selected(run.analysis, options, *path++);
    }
  }
  JsonReport out(sink);
  write_task_list(out, listing);
  out.finish();
}

}  // namespace omc::report
