// The answers of `omc explain` for a terminal. Names come last in each row, since they may be of any length.
#include <algorithm>
#include <map>

#include "analysis/names.h"
#include "explain/links.h"
#include "report/explain.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/verify.h"

namespace omc::report {
namespace {

using analysis::BufferId;
using explain::EventPair;
using explain::Hold;
using explain::Link;
using explain::Party;
using explain::Tie;
using om::TaskId;
using timing::to_us;

constexpr size_t kRowsShown = 10;
constexpr size_t kTensorsNamed = 4;

class AnswerText {
 public:
  AnswerText(const analysis::Analysis& analysis, const ExplainOptions& options, const Sink& sink)
      : answers_(analysis), options_(options), sink_(sink) {}

  void write() {
    if (model_.tasks.empty())
      return sink_.line("{} stores no task list, so there is no plan to explain", quote(model_.name));
    sink_.line("{} {} {:.1f} us of modelled time{}", quote(model_.name),
               analysis_.order.complete() ? "takes" : "deadlocks (see omc verify) after", to_us(timeline_.end),
               timeline_.estimated ? ", from estimated costs (marked ~)" : "");
    if (!options_.ops.empty()) return write_ops();
    write_critical_path();
    write_shares("costliest ops on that path", answers_.path_costs.ops, true);
    write_shares("costliest op types on that path", answers_.path_costs.op_types, false);
    write_memory_peak();
    write_events();
  }

 private:
  template <typename Items, typename WriteRow>
  void write_rows(const Items& items, const WriteRow& write_row) {
    const size_t shown = options_.all ? items.size() : std::min(items.size(), kRowsShown);
    for (size_t at = 0; at < shown; ++at) write_row(items[at]);
    if (shown < items.size()) sink_.line("  and {} more; --all lists them", items.size() - shown);
  }

  std::string name(Party party) const { return party.task ? printable(name_of(analysis_, party)) : "(nothing)"; }

  // "conv1 (Conv2D)", with "~" after an estimated cost.
  std::string title(Party party) const {
    const analysis::ActorId actor = party.member ? party.member : flow_.actor_of[party.task];
    if (!actor) return name(party);
    return fmt::format("{} ({}){}", name(party), printable(model_.ops[flow_.actors[actor].op].type),
                       timeline_.costs[actor].estimated ? " ~" : "");
  }

  std::string tensor_names(const std::vector<BufferId>& buffers) const {
    std::vector<std::string> names;
    names.reserve(buffers.size());
    for (const BufferId buffer : buffers) names.push_back(analysis::name_of(model_, flow_.buffers[buffer]));
    return list_names(std::move(names), options_.all ? buffers.size() : kTensorsNamed);
  }

  // ", waited 3.0 us for the cores of conv1", or nothing if only its stream held the task.
  std::string hold_text(TaskId task) const {
    const Hold hold = explain::hold_of(analysis_, timeline_, task);
    if (hold != Hold::Event && hold != Hold::Cores) return "";
    return fmt::format(", waited {:.1f} us for {}{}", to_us(explain::delay_of(analysis_, timeline_, task)),
                       hold == Hold::Cores ? "the cores of " : "",
                       name({explain::holder_of(analysis_, timeline_, task)}));
  }

  void write_critical_path() {
    const explain::PathCosts& costs = answers_.path_costs;
    sink_.line("\ncritical path: {}, {:.1f} us in records and waits, {} held by a lack of cores",
               count_of(timeline_.critical_path.size(), "step"), to_us(costs.event_time), costs.held_by_cores);
    sink_.line("  {:>9} {:>9} {:>6} {:>6}  {:<8} {}", "start us", "end us", "task", "stream", "held by", "step");
    write_rows(timeline_.critical_path, [&](TaskId task) {
      sink_.line("  {:>9.1f} {:>9.1f} {:>6} {:>6}  {:<8} {}{}", to_us(timeline_.tasks[task].start),
                 to_us(timeline_.tasks[task].end), analysis::number_of(model_, task), model_.tasks[task].stream.index(),
                 name_of(explain::hold_of(analysis_, timeline_, task)), title({task}), hold_text(task));
    });
  }

  void write_shares(std::string_view heading, const std::vector<explain::Share>& shares, bool by_op) {
    if (shares.empty()) return;
    sink_.line("\n{}\n  {:>9} {:>6} {:>6}  {}", heading, "us", "share", "tasks", by_op ? "op" : "type");
    write_rows(shares, [&](const explain::Share& share) {
      const om::Op& op = model_.ops[model_.tasks[share.task].op];
      const double percent = 100 * to_us(share.time) / to_us(std::max<timing::Time>(timeline_.end, 1));
      sink_.line("  {:>9.1f} {:>5.1f}% {:>6}  {}{}", to_us(share.time), percent, share.tasks,
                 printable(by_op ? fmt::format("{} ({})", op.name, op.type) : op.type), share.estimated ? " ~" : "");
    });
  }

  void write_memory_peak() {
    const explain::MemoryUse& memory = answers_.memory;
    if (memory.at_peak.empty()) return sink_.line("\nmemory peak: no task that runs has tensors with planned offsets");
    sink_.line("\nmemory peak: {} live at {:.1f} us, in {}; memory_size is {}", byte_size(memory.peak.bytes),
               to_us(memory.peak.time), count_of(memory.at_peak.size(), "tensor"), byte_size(model_.memory_size));
    sink_.line("  {:>12} {:>12} {:>9} {:>9}  {}", "offset", "size", "start us", "end us", "tensor");
    write_rows(memory.at_peak, [&](BufferId id) {
      const analysis::Buffer& buffer = flow_.buffers[id];
      sink_.line("  {:>12} {:>12} {:>9.1f} {:>9.1f}  {}{}", buffer.bytes.begin, buffer.bytes.size(),
                 to_us(memory.lives[id].start), to_us(memory.lives[id].end),
                 printable(analysis::name_of(model_, buffer)),
                 buffer.replaces.empty() ? "" : ", in place of " + tensor_names(buffer.replaces));
    });
  }

  std::string pair_text(const EventPair& pair) const {
    std::string text = fmt::format("{} -> {}", name({pair.from}), name({pair.to}));
    if (!pair.buffers.empty()) text += ", protects " + tensor_names(pair.buffers);
    if (pair.needed_by && pair.needed_by != pair.to) text += ", first needed by " + name({pair.needed_by});
    if (pair.redundant) text += ", redundant";
    if (pair.stuck) text += pair.record ? ", never ends" : ", has no record";
    return text;
  }

  void write_events() {
    std::map<std::string_view, size_t> by_reason;
    std::vector<const EventPair*> pairs;
    for (const EventPair& pair : answers_.events) {
      ++by_reason[explain::reason_of(pair)];
      pairs.push_back(&pair);
    }
    if (pairs.empty()) return sink_.line("\nevents: none");
    const auto redundant = [](const EventPair* pair) { return pair->redundant; };
    const auto needed = std::stable_partition(pairs.begin(), pairs.end(), redundant);
    std::vector<std::string> counts;
    counts.reserve(by_reason.size());
    for (const auto& [reason, count] : by_reason) counts.push_back(fmt::format("{} {}", count, reason));
    const bool inferred = std::any_of(pairs.begin(), pairs.end(), [](const EventPair* pair) { return pair->inferred; });
    sink_.line("\nevents: {} ({}), {} redundant{}", count_of(pairs.size(), "pair"), join(counts, ", "),
               needed - pairs.begin(), inferred ? "; the file stores no reasons, so omc worked them out" : "");
    write_rows(pairs, [&](const EventPair* pair) {
      sink_.line("  {:<10} {:<9} {}", analysis::event_name(model_.tasks[pair->wait]), explain::reason_of(*pair),
                 pair_text(*pair));
    });
  }

  std::string tie_text(const Link& link, Tie tie) const {
    if (tie == Tie::Data && !link.buffers.empty()) return "data " + tensor_names(link.buffers);
    if (tie != Tie::Event) return std::string(name_of(tie));
    std::vector<std::string> events;
    for (const uint32_t at : link.events) {
      const EventPair& pair = answers_.events[at];
      const std::string buffers = pair.reason == om::Reason::Memory ? " " + tensor_names(pair.buffers) : "";
      events.push_back(
          fmt::format("{} ({}{})", analysis::event_name(model_.tasks[pair.wait]), explain::reason_of(pair), buffers));
    }
    return join(events, "; ");
  }

  void write_links(std::string_view heading, const std::vector<const Link*>& links, Party Link::*other) {
    sink_.line("  {}{}", heading, links.empty() ? " nothing" : "");
    write_rows(links, [&](const Link* link) {
      std::vector<std::string> ties;
      for (const Tie tie : link->ties) ties.push_back(tie_text(*link, tie));
      sink_.line("  {} {} (task {}): {}", link->last ? "*" : " ", name(link->*other),
                 analysis::number_of(model_, (link->*other).task), join(ties, "; "));
    });
  }

  void write_actor(analysis::ActorId actor, const std::vector<Link>& links) {
    const Party party = explain::party_of(flow_, actor);
    const analysis::Span span = timeline_.actors[actor];
    sink_.line("\n{}: {}task {} on stream {}, {}{}{}", title(party), party.member ? "member of " : "",
               analysis::number_of(model_, party.task), model_.tasks[party.task].stream.index(),
               span.ran() ? fmt::format("{:.1f} to {:.1f} us", to_us(span.start), to_us(span.end)) : "never runs",
               party.member ? "" : hold_text(party.task),
               explain::is_critical(timeline_, party.task) ? ", on the critical path" : "");
    const explain::Neighbours neighbours = explain::neighbours_of(links, party);
    write_links("waits for", neighbours.before, &Link::first);
    write_links("awaited by", neighbours.after, &Link::second);
  }

  void write_ops() {
    const std::vector<Link> links = explain::find_links(answers_);
    for (const om::OpId id : model_.ops.ids()) {
      const om::Op& op = model_.ops[id];
      if (std::find(options_.ops.begin(), options_.ops.end(), op.name) == options_.ops.end()) continue;
      if (flow_.actors_of(id).empty()) {
        sink_.line("\n{} ({}) has no task, so it waits for nothing", printable(op.name), printable(op.type));
      }
      for (const analysis::Actor& actor : flow_.actors_of(id)) write_actor(flow_.id_of(actor), links);
    }
    sink_.line("\n* marks the wait that ended last, and so decided when the later task started");
  }

  const explain::Answers answers_;
  const om::Model& model_ = answers_.model;
  const analysis::Analysis& analysis_ = answers_.analysis;
  const analysis::Dataflow& flow_ = analysis_.flow;
  const analysis::Timeline& timeline_ = answers_.timeline;
  const ExplainOptions& options_;
  const Sink& sink_;
};

bool has_any_op(const om::Model& model, const std::vector<std::string>& names) {
  const auto is_named = [](const om::Op& op, const std::string& name) { return op.name == name; };
  return std::find_first_of(model.ops.begin(), model.ops.end(), names.begin(), names.end(), is_named) !=
         model.ops.end();
}

}  // namespace

void explain_text(const om::File& file, const ExplainOptions& options, const Sink& sink) {
  const analysis::Survey survey = verify::survey_of(file, options.gear);
  for (const std::string& reason : verify::beyond_judgement(file, survey)) sink.line("not modelled: {}", reason);
  if (file.models.size() > 1) sink(fmt::format("\nmodel 0 of {}\n", file.models.size()));
  bool first = true;
  for (const analysis::Run& run : survey.runs) {
    if (survey.paths && !options.ops.empty() && !has_any_op(run.analysis.model, options.ops)) continue;
    if (!run.path.name.empty()) sink(fmt::format("{}== {}\n", first ? "" : "\n", run.path.name));
    AnswerText(run.analysis, options, sink).write();
    first = false;
  }
  if (first) sink("no gear or branch that is shown runs such an op\n");
  for (size_t at = 1; at < file.models.size(); ++at) {
    sink(fmt::format("\nmodel {} of {}\n", at, file.models.size()));
    AnswerText(analysis::Analysis(file.models[at]), options, sink).write();
  }
}

}  // namespace omc::report
