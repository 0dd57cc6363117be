#include "replay/report.h"

#include "replay/interleaving.h"
#include "report/sink.h"
#include "support/digest.h"
#include "support/text.h"

namespace omc::replay {
namespace {

constexpr size_t kMostStemBytes = 160;
constexpr size_t kDigestDigits = 32;

uint32_t orders_needed(const Callables& callables) {
  uint32_t most = 0;
  for (const auto& callable : callables) most = std::max(most, orders_to_starve_all(callable->queues));
  return most;
}

std::string order_name(const Run& run, Moment moment) {
  return Interleaving(*run.callables[moment.callable], moment.order, run.options.session.seed).name();
}

void write_callable(const Run& run, size_t id, report::JsonFile& json) {
  const Callable& callable = *run.callables[id];
  json.begin_object().field("id", id).field("name", callable.model.name);
  json.field("soc_version", callable.model.soc_version).field("tasks", callable.model.tasks.size());
  json.field("streams", callable.queues.streams.size()).field("costs_estimated", callable.timeline.estimated);
  json.field("file", callable.file);
  json.optional_field("path", callable.path.name);
  json.field("deps", deps_file(id)).field("name_map", name_map_file(id)).end();
}

void write_outputs(const Run& run, report::JsonFile& json) {
  for (size_t id = 0; id < run.outcome.outputs.size(); ++id) {
    for (const Port& port : run.callables[id]->outputs) {
      json.begin_object().field("callable", id).field("name", port.name).field("dtype", name_of(port.type.dtype));
      json.field("shape", port.type.shape).field("file", tensor_file(id, port.name)).end();
    }
  }
}

void write_mismatch(const Run& run, const Mismatch& mismatch, report::JsonFile& json) {
  json.field("kind", name_of(mismatch.fault)).field("callable", mismatch.moment.callable);
  json.field("step", mismatch.moment.step).field("order", mismatch.moment.order);
  json.field("order_name", order_name(run, mismatch.moment));
  const om::Model& model = run.callables[mismatch.moment.callable]->model;
  json.values("tasks", mismatch.tasks, [&](TaskId task) { return analysis::number_of(model, task); });
  json.field("message", mismatch.message);
}

std::string orders_text(const Run& run) {
  const uint32_t needed = orders_needed(run.callables);
  const uint32_t ran = run.outcome.orders;
  const std::string text =
      ran == 0 ? "the modelled order" : "the modelled order and " + count_of(ran, "adversarial order");
  const bool more_would_help = ran < needed && needed > 1 && ran == run.options.session.orders;
  return more_would_help ? fmt::format("{}; --orders={} starves every stream", text, needed) : text;
}

}  // namespace

std::string deps_file(size_t callable) { return fmt::format("deps_callable_{}.json", callable); }
std::string name_map_file(size_t callable) { return fmt::format("name_map_callable_{}.json", callable); }
std::string launch_folder(size_t launch) { return fmt::format("launch_{}", launch); }
std::string tensor_folder(size_t callable) { return fmt::format("callable_{}", callable); }

// Percent-encoding keeps names apart; '~' is never kept, so a name that was cut meets no other.
std::string tensor_file(size_t callable, std::string_view tensor) {
  std::string stem;
  for (const char c : tensor) {
    const bool word = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
    const bool kept = word || (!stem.empty() && (c == '.' || c == '-'));
    stem += kept ? std::string(1, c) : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  if (stem.empty() || stem.size() > kMostStemBytes) {
    stem = stem.substr(0, kMostStemBytes) + "~" + sha256(tensor).substr(0, kDigestDigits);
  }
  return fmt::format("{}/{}.npy", tensor_folder(callable), stem);
}

void write_report(const Run& run, OutputFile& file) {
  const SessionOptions& session = run.options.session;
  const Mismatches& mismatches = run.outcome.mismatches;
  report::JsonFile json(file);
  json.field("omc_replay", 1).field("time_source", "modelled").field("steps", session.steps);
  json.field("window", std::vector{run.window.first, run.window.end});
  json.field("orders", run.outcome.orders).field("orders_to_starve_all", orders_needed(run.callables));
  json.field("seed", std::to_string(session.seed)).key("callables").begin_array();
  for (size_t id = 0; id < run.callables.size(); ++id) write_callable(run, id, json);
  json.end().key("launches").begin_array();
  for (size_t at = 0; at < run.launches.size(); ++at) {
    const report::Launch& launch = run.launches[at];
    json.begin_object().field("callable", launch.callable).field("step", launch.step);
    json.field("start_us", static_cast<double>(launch.start) / 1000);
    json.field("modelled_us", timing::to_us(launch.swimlane->timeline.end));
    json.field("core_records", launch.swimlane->rows).field("folder", launch_folder(at)).end();
    json.spill();
  }
  json.end().field("merged", kMergedFolder).key("outputs").begin_array();
  write_outputs(run, json);
  json.end().field("mismatch_count", mismatches.count());
  json.objects("mismatches", mismatches.kept(), [&](const Mismatch& mismatch) { write_mismatch(run, mismatch, json); });
  json.close();
}

std::string summary_text(const Run& run) {
  const Outcome& outcome = run.outcome;
  std::vector<bool> completed(run.callables.size());
  for (uint64_t launch = 0; launch < outcome.launches; ++launch) completed[outcome.callable_of(launch)] = true;
  std::string text;
  for (size_t id = 0; id < run.callables.size(); ++id) {
    const Callable& callable = *run.callables[id];
    text +=
        fmt::format("callable {}: {}{}, {} on {}", id, quote(callable.model.name),
                    callable.path.name.empty() ? "" : ", " + callable.path.name,
                    count_of(callable.model.tasks.size(), "task"), count_of(callable.queues.streams.size(), "stream"));
    if (!completed[id]) {
      text += callable.branches && outcome.mismatches.count() == 0 ? ", not taken\n" : ", never completed\n";
      continue;
    }
    text += fmt::format(", {:.1f} us modelled{}\n", timing::to_us(callable.timeline.end),
                        callable.timeline.estimated ? " from estimated costs" : "");
  }
  text += fmt::format("Ran {} in {}\n", count_of(run.options.session.steps, "step"), orders_text(run));
  size_t tensors = 0;
  for (const std::vector<std::string>& values : outcome.outputs) tensors += values.size();
  text +=
      fmt::format("Wrote {} of {}{} to {}\n", run.launches.size(), count_of(outcome.launches, "launch"),
                  tensors == 0 ? "" : " and " + count_of(tensors, "output"), printable(run.options.output.native()));
  for (const Mismatch& mismatch : outcome.mismatches.kept()) {
    text +=
        fmt::format("{}: callable {}, step {}, order {} ({}): {}\n", name_of(mismatch.fault), mismatch.moment.callable,
                    mismatch.moment.step, mismatch.moment.order, order_name(run, mismatch.moment), mismatch.message);
  }
  const size_t count = outcome.mismatches.count();
  const size_t shown = outcome.mismatches.kept().size();
  if (count == 0) return text + "No mismatch\n";
  return text + count_of(count, "mismatch") + (shown < count ? fmt::format(", {} of them shown\n", shown) : "\n");
}

}  // namespace omc::replay
