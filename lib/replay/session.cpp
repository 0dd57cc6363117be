#include "replay/session.h"

#include <algorithm>
#include <deque>

#include "replay/executor.h"
#include "replay/host_file.h"
#include "replay/host_kernels.h"
#include "replay/saved_tensors.h"
#include "support/limits.h"
#include "support/log.h"
#include "support/text.h"

namespace omc::replay {
namespace {

// Which branch each switch takes.
std::vector<std::pair<analysis::ConditionId, uint32_t>> choices_of(const analysis::TaskPath& path) {
  std::vector<std::pair<analysis::ConditionId, uint32_t>> choices;
  for (const analysis::Choice& choice : path.choices) choices.emplace_back(choice.condition, choice.index);
  return choices;
}

class Session {
 public:
  Session(const Callables& callables, Callables& others, const SessionOptions& options)
      : callables_(callables), others_(others), options_(options), bindings_(bind_ports(callables, options.bindings)) {
    outcome_.per_step = callables.size();
    for (const auto& callable : callables) all_.push_back(callable.get());
    for (const auto& callable : others) all_.push_back(callable.get());
  }

  // Files of values, and tensors to save, demand that they are computed. A plugin alone only allows it.
  void load_hosts(const plugin::Plugins& plugins, Diagnostics& diagnostics) {
    const bool demanded =
        !options_.bindings.inputs.empty() || !options_.bindings.expects.empty() || !options_.bindings.saves.empty();
    if (!demanded && plugins.paths().empty() && options_.bindings.connects.empty()) return;
    if (std::vector<std::string> messages = obstacles(plugins); !messages.empty()) {
      if (demanded) throw Error(std::move(messages));
      return diagnostics.warn("no values are computed: {}", messages.front());
    }
    warn_of_idle_plugins(all_, plugins, diagnostics);
    for (const auto& callable : callables_) {
      within(fmt::format("callable {}", hosts_.size()), [&] { hosts_.emplace_back(*callable, plugins); });
    }
  }

  Outcome run() && {
    for (const Binding& binding : bindings_) {
      outcome_.files_read.insert(outcome_.files_read.end(), binding.files_read.begin(), binding.files_read.end());
    }
    for (uint32_t id = 0; id < all_.size(); ++id) report_contradictions(id);
    if (!run_order(0)) return std::move(outcome_);
    check_expected();
    outcome_.outputs = std::move(values_);
    while (outcome_.orders < options_.orders) run_order(++outcome_.orders);
    return std::move(outcome_);
  }

 private:
  // What stands in the way of computing values.
  std::vector<std::string> obstacles(const plugin::Plugins& plugins) const {
    std::vector<std::string> messages = unfed_inputs(callables_, bindings_);
    for (size_t id = 0; id < all_.size(); ++id) {
      const std::string lack = lack_of_host_kernels(*all_[id], plugins);
      const std::string& path = all_[id]->path.name;
      if (lack.empty()) continue;
      messages.push_back(fmt::format("callable {}{} {}", id < callables_.size() ? id : all_[id]->file,
                                     path.empty() ? "" : ", in " + path + ",", lack));
    }
    return messages;
  }

  void report_contradictions(uint32_t id) {
    outcome_.mismatches.enter({.callable = id});
    uint32_t subject = 0;
    for (const std::vector<std::string>* problems : {&all_[id]->path_problems, &all_[id]->flow.problems}) {
      for (const std::string& problem : *problems)
        outcome_.mismatches.add(Fault::Graph, {}, subject++, [&] { return problem; });
    }
  }

  // Starts from freshly loaded models. False if a launch hangs.
  bool run_order(uint32_t order) {
    std::map<uint32_t, Executor> executors;
    for (HostFile& host : hosts_) host.begin_order(order);
    values_.assign(hosts_.size(), {});
    size_t digest = 0;
    for (uint32_t step = 0; step < options_.steps; ++step) {
      for (uint32_t id = 0; id < callables_.size(); ++id) {
        const Moment moment{order, step, id};
        outcome_.mismatches.enter(moment);
        if (!hosts_.empty()) feed(moment);
        const uint32_t taken = route(moment);
        outcome_.mismatches.enter({order, step, taken});
        if (!executors.contains(taken)) {
          executors.try_emplace(taken, *all_[taken], Interleaving(*all_[taken], order, options_.seed),
                                baselines_[taken], outcome_.mismatches);
        }
        const bool completed = executors.at(taken).launch([&](ActorId actor) {
          if (!hosts_.empty() && !hosts_[id].model().run(actor, outcome_.mismatches)) give_up_values();
        });
        if (!completed) return false;
        if (!hosts_.empty()) collect(moment, digest);
        if (order == 0) ++outcome_.launches;
      }
      progress_.reach(uint64_t{order} * options_.steps + step + 1);
    }
    return true;
  }

  // The callable that the launch runs. The modelled order finds the branches, and the other orders take the same.
  uint32_t route(Moment moment) {
    if (!callables_[moment.callable]->branches) return moment.callable;
    const uint64_t launch = uint64_t{moment.step} * callables_.size() + moment.callable;
    if (hosts_.empty()) return outcome_.callable_of(launch);
    HostFile& host = hosts_[moment.callable];
    if (moment.order > 0) {
      host.move_to(*all_[outcome_.callable_of(launch)]);
    } else {
      uint32_t taken = moment.callable;
      const auto find = [&](const analysis::TaskPath& path) -> const Callable& {
        return *all_[taken = callable_for(*callables_[moment.callable], path)];
      };
      if (!host.find_path(find, outcome_.mismatches)) give_up_values();
      if (taken != moment.callable) outcome_.rerouted.emplace(launch, taken);
    }
    return outcome_.callable_of(launch);
  }

  uint32_t callable_for(const Callable& first, const analysis::TaskPath& path) {
    const auto choices = choices_of(path);
    const auto is_it = [&](const Callable* known) {
      return known->file == first.file && choices_of(known->path) == choices;
    };
    const auto found = std::find_if(all_.begin(), all_.end(), is_it);
    if (found != all_.end()) return static_cast<uint32_t>(found - all_.begin());
    if (all_.size() >= limits::kPaths) fail("the launches take more than {} paths; lower --steps", limits::kPaths);
    Callable& added = *others_.emplace_back(
        std::make_unique<Callable>(first.branches->whole, path, first.branches->paths.project(path)));
    added.file = first.file;
    added.branches = first.branches;
    copy_outputs(first, added);
    all_.push_back(&added);
    report_contradictions(static_cast<uint32_t>(all_.size() - 1));
    return static_cast<uint32_t>(all_.size() - 1);
  }

  // A plugin that has crashed is not called again. The checks of order go on, since they need no values.
  void give_up_values() {
    hosts_.clear();
    values_.clear();
    outcome_.outputs.clear();
  }

  void feed(Moment moment) {
    const Callable& callable = *callables_[moment.callable];
    std::vector<const std::string*> given;
    for (size_t at = 0; at < callable.inputs.size(); ++at) {
      const Feed& feed = bindings_[moment.callable].feeds[at];
      const bool may_be_updated = callable.inputs[at].aliased || callable.branches;
      if (feed.from && !values_[feed.from->callable].empty()) {
        given.push_back(&values_[feed.from->callable][feed.from->port]);
      } else {
        given.push_back(feed.data && (moment.step == 0 || !may_be_updated || options_.reset_state) ? &*feed.data
                                                                                                   : nullptr);
      }
    }
    hosts_[moment.callable].set_inputs(given);
  }

  // Takes the launch's outputs, and holds them against those of the same launch in the modelled order.
  void collect(Moment moment, size_t& next_digest) {
    const std::vector<Port>& outputs = hosts_[moment.callable].callable().outputs;
    std::vector<std::string>& values = values_[moment.callable];
    values.resize(outputs.size());
    for (uint32_t at = 0; at < outputs.size(); ++at) {
      values[at] = hosts_[moment.callable].model().read(outputs[at]);
      if (options_.orders == 0) continue;
      const size_t digest = std::hash<std::string>()(values[at]);
      if (moment.order == 0) digests_.push_back(digest);
      if (digests_[next_digest++] == digest) continue;
      outcome_.mismatches.add(Fault::Unstable, {}, at, [&] {
        return fmt::format(
            "output {} is not what it was in the modelled order; it depends on a race, or on bytes that nothing wrote",
            quote(outputs[at].name));
      });
    }
  }

  void check_expected() {
    for (uint32_t id = 0; id < values_.size(); ++id) {
      outcome_.mismatches.enter({0, options_.steps - 1, id});
      for (uint32_t at = 0; at < values_[id].size(); ++at) {
        const std::optional<std::string>& expected = bindings_[id].expected[at];
        const Port& port = callables_[id]->outputs[at];
        const auto wrong =
            expected ? difference(port.type, values_[id][at], *expected, options_.tolerance) : std::nullopt;
        if (!wrong) continue;
        outcome_.mismatches.add(Fault::Unexpected, {}, at,
                                [&] { return fmt::format("output {}: {}", quote(port.name), *wrong); });
      }
    }
  }

  const Callables& callables_;
  Callables& others_;
  std::vector<const Callable*> all_;  // of both lists, by their numbers
  const SessionOptions& options_;
  const std::vector<Binding> bindings_;
  std::map<uint32_t, Baseline> baselines_;
  std::deque<HostFile> hosts_;                    // empty if no values are computed
  std::vector<std::vector<std::string>> values_;  // each callable's latest outputs in this order
  std::vector<size_t> digests_;                   // of every output of every launch in the modelled order
  Outcome outcome_;
  log::Progress progress_{"replay", (uint64_t{options_.orders} + 1) * options_.steps};
};

}  // namespace

Outcome run_session(const Callables& callables, Callables& others, const plugin::Plugins& plugins,
                    const SessionOptions& options, Diagnostics& diagnostics) {
  Session session(callables, others, options);
  session.load_hosts(plugins, diagnostics);
  return std::move(session).run();
}

}  // namespace omc::replay
