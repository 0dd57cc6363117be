#include "view/answers_json.h"

#include "explain/links.h"

namespace omc::view {
namespace {

using explain::Answers;
using report::JsonReport;
using timing::to_us;

void write_task(JsonReport& out, std::string_view key, om::TaskId task) {
  if (task) out.field(key, task.index());
}

void write_buffers(JsonReport& out, const std::vector<analysis::BufferId>& buffers) {
  if (!buffers.empty()) out.values("buffers", buffers, &analysis::BufferId::index);
}

void write_shares(JsonReport& out, std::string_view key, const std::vector<explain::Share>& shares) {
  out.objects(key, shares, [&](const explain::Share& share) {
    out.field("task", share.task.index()).field("time", to_us(share.time));
    out.field("count", share.tasks).field("estimated", share.estimated);
  });
}

void write_critical_path(const Answers& answers, JsonReport& out) {
  out.key("criticalPath").begin_array();
  for (const om::TaskId task : answers.timeline.critical_path) {
    out.begin_array().value(task.index()).value(name_of(explain::hold_of(answers.analysis, answers.timeline, task)));
    out.end();
  }
  out.end();
  write_shares(out, "costliestOps", answers.path_costs.ops);
  write_shares(out, "costliestTypes", answers.path_costs.op_types);
}

void write_memory(const explain::MemoryUse& memory, JsonReport& out) {
  out.key("peak").begin_array().value(to_us(memory.peak.time)).value(memory.peak.bytes).end();
  out.key("levels").begin_array();
  for (const explain::Level& level : memory.levels) out.begin_array().value(to_us(level.time)).value(level.bytes).end();
  out.end();
}

void write_pair(const explain::EventPair& pair, JsonReport& out) {
  out.field("reason", explain::reason_of(pair));
  write_task(out, "record", pair.record);
  write_task(out, "wait", pair.wait);
  write_task(out, "from", pair.from);
  write_task(out, "to", pair.to);
  write_task(out, "neededBy", pair.needed_by);
  write_buffers(out, pair.buffers);
  if (pair.inferred) out.field("inferred", true);
  if (pair.redundant) out.field("redundant", true);
}

// A task's number, or [that, the member's position].
void write_party(const analysis::Dataflow& flow, explain::Party party, json::Writer& out) {
  if (!party.member) {
    out.value(party.task.index());
    return;
  }
  const analysis::ActorId first_member = flow.id_of(flow.members_of(party.task).front());
  out.begin_array().value(party.task.index()).value(party.member.index() - first_member.index()).end();
}

void write_link(const analysis::Dataflow& flow, const explain::Link& link, JsonReport& out) {
  write_party(flow, link.first, out.key("first"));
  write_party(flow, link.second, out.key("second"));
  out.values("ties", link.ties, [](explain::Tie tie) { return name_of(tie); });
  write_buffers(out, link.buffers);
  if (!link.events.empty()) out.field("pairs", link.events);
  if (link.last) out.field("last", true);
}

}  // namespace

void write_answers(const Answers& answers, JsonReport& out) {
  write_critical_path(answers, out);
  write_memory(answers.memory, out);
  out.rows("pairs", answers.events, [&](const explain::EventPair& pair) { write_pair(pair, out); });
  out.rows("links", explain::find_links(answers),
           [&](const explain::Link& link) { write_link(answers.analysis.flow, link, out); });
}

}  // namespace omc::view
