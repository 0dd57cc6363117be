// The answers of `omc explain` as schemas/explain.schema.json describes them.
#include <algorithm>

#include "analysis/names.h"
#include "explain/links.h"
#include "report/explain.h"
#include "report/json_parts.h"
#include "verify/verify.h"

namespace omc::report {
namespace {

using analysis::BufferId;
using explain::Hold;
using explain::Link;
using explain::Party;
using json::Layout;
using om::TaskId;
using timing::to_us;

class AnswerWriter {
 public:
  AnswerWriter(const analysis::Analysis& analysis, JsonReport& out) : answers_(analysis), out_(out) {}

  // Into an open object.
  void write(const ExplainOptions& options) {
    out_.field("name", model_.name).field("soc_version", model_.soc_version);
    out_.field("completes", analysis_.order.complete()).field("modelled_us", to_us(timeline_.end));
    out_.field("costs_estimated", timeline_.estimated).field("memory_size", model_.memory_size);
    out_.rows("critical_path", timeline_.critical_path, [&](TaskId task) { write_step(task); });
    out_.field("critical_event_us", to_us(answers_.path_costs.event_time));
    out_.rows("costliest_ops", answers_.path_costs.ops, [&](const explain::Share& share) {
      out_.field("name", op_of(share.task).name);
      write_share(share);
    });
    out_.rows("costliest_op_types", answers_.path_costs.op_types,
              [&](const explain::Share& share) { write_share(share); });
    out_.key("memory_peak").begin_object();
    out_.field("at_us", to_us(answers_.memory.peak.time)).field("bytes", answers_.memory.peak.bytes);
    out_.rows("tensors", answers_.memory.at_peak, [&](BufferId buffer) { write_live_buffer(buffer); });
    out_.end();
    out_.rows("events", answers_.events, [&](const explain::EventPair& pair) { write_pair(pair); });
    if (!options.ops.empty()) write_ops(options.ops);
  }

 private:
  const om::Op& op_of(TaskId task) const { return model_.ops[model_.tasks[task].op]; }

  void write_name(std::string_view key, TaskId task) {
    out_.key(key);
    task ? out_.value(explain::name_of(analysis_, task)) : out_.raw("null");
  }

  void write_span(analysis::Span span) {
    if (span.ran()) out_.field("start_us", to_us(span.start)).field("end_us", to_us(span.end));
  }

  void write_party(Party party) {
    const om::Task& task = model_.tasks[party.task];
    out_.field("name", explain::name_of(analysis_, party)).field("task", analysis::number_of(model_, party.task));
    out_.field("stream", task.stream.index());
    write_span(party.member ? timeline_.actors[party.member] : timeline_.tasks[party.task]);
    const analysis::ActorId actor = party.member ? party.member : flow_.actor_of[party.task];
    if (!actor) return;
    out_.field("op_type", model_.ops[flow_.actors[actor].op].type);
    if (timeline_.costs[actor].estimated) out_.field("estimated", true);
  }

  void write_step(TaskId task) {
    write_party({task});
    const Hold hold = explain::hold_of(analysis_, timeline_, task);
    out_.field("held_by", name_of(hold));
    if (hold != Hold::Event && hold != Hold::Cores) return;
    write_name("holder", explain::holder_of(analysis_, timeline_, task));
    out_.field("waited_us", to_us(explain::delay_of(analysis_, timeline_, task)));
  }

  void write_share(const explain::Share& share) {
    out_.field("op_type", op_of(share.task).type).field("tasks", share.tasks).field("us", to_us(share.time));
    if (share.estimated) out_.field("estimated", true);
  }

  void write_live_buffer(BufferId id) {
    const analysis::Buffer& buffer = flow_.buffers[id];
    out_.field("name", analysis::name_of(model_, buffer)).field("kind", analysis::name_of(buffer.kind));
    out_.field("offset", buffer.bytes.begin).field("size", buffer.bytes.size());
    write_span(answers_.memory.lives[id]);
    if (!buffer.replaces.empty())
      out_.field("overwrites", analysis::name_of(model_, flow_.buffers[buffer.replaces[0]]));
  }

  void write_tensor_names(const std::vector<BufferId>& buffers) {
    out_.values("tensors", buffers, [&](BufferId buffer) { return analysis::name_of(model_, flow_.buffers[buffer]); });
  }

  void write_pair(const explain::EventPair& pair) {
    out_.field("event", analysis::event_name(model_.tasks[pair.wait]));
    if (pair.record) out_.field("record", analysis::number_of(model_, pair.record));
    out_.field("wait", analysis::number_of(model_, pair.wait));
    write_name("from", pair.from);
    write_name("to", pair.to);
    out_.field("reason", explain::reason_of(pair));
    write_tensor_names(pair.buffers);
    if (pair.needed_by && pair.needed_by != pair.to) write_name("needed_by", pair.needed_by);
    out_.field("redundant", pair.redundant);
    if (pair.inferred) out_.field("inferred", true);
    if (pair.stuck) out_.field("never_ends", true);
  }

  void write_link(const Link& link, Party other) {
    write_party(other);
    out_.values("why", link.ties, [](explain::Tie tie) { return name_of(tie); });
    write_tensor_names(link.buffers);
    out_.field("events", link.events).field("last", link.last);
  }

  void write_ops(const std::vector<std::string>& names) {
    const std::vector<Link> links = explain::find_links(answers_);
    out_.key("ops").begin_array(Layout::Lines);
    for (const om::OpId op : model_.ops.ids()) {
      if (std::find(names.begin(), names.end(), model_.ops[op].name) == names.end()) continue;
      out_.begin_object(Layout::Lines).field("name", model_.ops[op].name).field("op_type", model_.ops[op].type);
      out_.rows("tasks", flow_.actors_of(op), [&](const analysis::Actor& actor) {
        const Party party = explain::party_of(flow_, flow_.id_of(actor));
        const explain::Neighbours neighbours = explain::neighbours_of(links, party);
        party.member ? write_party(party) : write_step(party.task);
        out_.field("critical", explain::is_critical(timeline_, party.task));
        out_.rows("waits_for", neighbours.before, [&](const Link* link) { write_link(*link, link->first); });
        out_.rows("awaited_by", neighbours.after, [&](const Link* link) { write_link(*link, link->second); });
      });
      out_.end();
    }
    out_.end();
  }

  const explain::Answers answers_;
  const om::Model& model_ = answers_.model;
  const analysis::Analysis& analysis_ = answers_.analysis;
  const analysis::Dataflow& flow_ = analysis_.flow;
  const analysis::Timeline& timeline_ = answers_.timeline;
  JsonReport& out_;
};

}  // namespace

void explain_json(const om::File& file, const ExplainOptions& options, const Sink& sink) {
  const analysis::Survey survey = verify::survey_of(file, options.gear);
  JsonReport out(sink);
  out.field("omc_explain", kFormatVersion).field("not_modelled", verify::beyond_judgement(file, survey));
  const auto write_run = [&](const analysis::Run& run) { AnswerWriter(run.analysis, out).write(options); };
  const auto write_model = [&](const om::Model& model) { AnswerWriter(analysis::Analysis(model), out).write(options); };
  write_run(survey.slowest());
  write_paths(out, survey, write_run);
  const auto submodels = std::span(file.models).subspan(1);
  if (!submodels.empty()) out.sections("submodels", submodels, write_model);
  out.finish();
}

}  // namespace omc::report
