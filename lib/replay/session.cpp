#include "replay/session.h"

#include <deque>

#include "replay/executor.h"
#include "replay/host_kernels.h"
#include "replay/host_model.h"
#include "support/log.h"
#include "support/text.h"

namespace omc::replay {
namespace {

// What stands in the way of computing values.
std::vector<std::string> obstacles(const Callables& callables, const plugin::Plugins& plugins,
                                   const std::vector<Binding>& bindings) {
  std::vector<std::string> messages = unfed_inputs(callables, bindings);
  for (size_t id = 0; id < callables.size(); ++id) {
    const std::string lack = lack_of_host_kernels(*callables[id], plugins);
    if (!lack.empty()) messages.push_back(fmt::format("callable {} {}", id, lack));
  }
  return messages;
}

class Session {
 public:
  Session(const Callables& callables, const SessionOptions& options)
      : callables_(callables),
        options_(options),
        bindings_(bind_ports(callables, options.bindings)),
        baselines_(callables.size()) {}

  // Files of values, and tensors to save, demand that they are computed. A plugin alone only allows it.
  void load_hosts(const plugin::Plugins* given, Diagnostics& diagnostics) {
    const bool demanded =
        !options_.bindings.inputs.empty() || !options_.bindings.expects.empty() || !options_.bindings.saves.empty();
    if (!demanded && given == nullptr && options_.bindings.connects.empty()) return;
    const plugin::Plugins none({});
    const plugin::Plugins& plugins = given != nullptr ? *given : none;
    if (std::vector<std::string> messages = obstacles(callables_, plugins, bindings_); !messages.empty()) {
      if (demanded) throw Error(std::move(messages));
      return diagnostics.warn("no values are computed: {}", messages.front());
    }
    warn_of_idle_plugins(callables_, plugins, diagnostics);
    for (const auto& callable : callables_) {
      try {
        hosts_.emplace_back(*callable, plugins);
      } catch (const Error& error) {
        throw error.within(fmt::format("callable {}", hosts_.size()));
      }
    }
  }

  Outcome run() && {
    for (const Binding& binding : bindings_) {
      outcome_.files_read.insert(outcome_.files_read.end(), binding.files_read.begin(), binding.files_read.end());
    }
    report_contradictions();
    if (!run_order(0)) return std::move(outcome_);
    check_expected();
    outcome_.outputs = std::move(values_);
    while (outcome_.orders < options_.orders) run_order(++outcome_.orders);
    return std::move(outcome_);
  }

 private:
  void report_contradictions() {
    for (uint32_t id = 0; id < callables_.size(); ++id) {
      outcome_.mismatches.enter({.callable = id});
      const std::vector<std::string>& problems = callables_[id]->flow.problems;
      for (uint32_t at = 0; at < problems.size(); ++at) {
        outcome_.mismatches.add(Fault::Graph, {}, at, [&] { return problems[at]; });
      }
    }
  }

  // Starts from freshly loaded models. False if a launch hangs.
  bool run_order(uint32_t order) {
    std::deque<Executor> executors;
    for (size_t id = 0; id < callables_.size(); ++id) {
      executors.emplace_back(*callables_[id], Interleaving(*callables_[id], order, options_.seed), baselines_[id],
                             outcome_.mismatches);
    }
    for (HostModel& host : hosts_) host.scramble(order);
    values_.assign(hosts_.size(), {});
    size_t digest = 0;
    for (uint32_t step = 0; step < options_.steps; ++step) {
      for (uint32_t id = 0; id < callables_.size(); ++id) {
        const Moment moment{order, step, id};
        outcome_.mismatches.enter(moment);
        if (!hosts_.empty()) feed(moment);
        const bool completed = executors[id].launch([&](ActorId actor) {
          if (!hosts_.empty() && !hosts_[id].run(actor, outcome_.mismatches)) give_up_values();
        });
        if (!completed) return false;
        if (!hosts_.empty()) collect(moment, digest);
        if (order == 0) ++outcome_.launches;
      }
      progress_.reach(uint64_t{order} * options_.steps + step + 1);
    }
    return true;
  }

  // A plugin that has crashed is not called again. The checks of order go on, since they need no values.
  void give_up_values() {
    hosts_.clear();
    values_.clear();
    outcome_.outputs.clear();
  }

  void feed(Moment moment) {
    const std::vector<Port>& inputs = callables_[moment.callable]->inputs;
    for (size_t at = 0; at < inputs.size(); ++at) {
      const Feed& feed = bindings_[moment.callable].feeds[at];
      if (feed.from && !values_[feed.from->callable].empty()) {
        hosts_[moment.callable].write(inputs[at], values_[feed.from->callable][feed.from->port]);
      } else if (moment.step == 0 || !inputs[at].aliased || options_.reset_state) {
        hosts_[moment.callable].write(inputs[at], *feed.data);
      }
    }
  }

  // Takes the launch's outputs, and holds them against those of the same launch in the modelled order.
  void collect(Moment moment, size_t& next_digest) {
    const std::vector<Port>& outputs = callables_[moment.callable]->outputs;
    std::vector<std::string>& values = values_[moment.callable];
    values.resize(outputs.size());
    for (uint32_t at = 0; at < outputs.size(); ++at) {
      values[at] = hosts_[moment.callable].read(outputs[at]);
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
  const SessionOptions& options_;
  const std::vector<Binding> bindings_;
  std::vector<Baseline> baselines_;
  std::deque<HostModel> hosts_;                   // empty if no values are computed
  std::vector<std::vector<std::string>> values_;  // each callable's latest outputs in this order
  std::vector<size_t> digests_;                   // of every output of every launch in the modelled order
  Outcome outcome_;
  log::Progress progress_{"replay", (uint64_t{options_.orders} + 1) * options_.steps};
};

}  // namespace

Outcome run_session(const Callables& callables, const plugin::Plugins* plugins, const SessionOptions& options,
                    Diagnostics& diagnostics) {
  Session session(callables, options);
  session.load_hosts(plugins, diagnostics);
  return std::move(session).run();
}

}  // namespace omc::replay
