#include "compile_flags.h"

#include "driver/with_atc.h"
#include "load_flags.h"
#include "om/atc_views.h"
#include "report/reports.h"
#include "schedule/window.h"
#include "support/limits.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::app {
namespace {

template <typename Number>
Flags::Take microseconds(Number& into) {
  return [&into](const std::string& text) {
    const std::optional<double> value = parse_double(text);
    if (!value || !(*value >= 0 && *value <= limits::kCostUs)) {
      fail("expected microseconds from 0 to {}, found {}", limits::kCostUs, quote(text));
    }
    into = *value;
  };
}

uint64_t streams_of_mode(const std::string& mode) {
  if (mode == "cv") return 2;
  const size_t colon = mode.find(':');
  if (colon == std::string::npos) fail("expected cv or MODE:N, such as LoadBalance:4; found {}", quote(mode));
  Flags::choice(mode.substr(0, colon), {"LoadBalance", "MainStream", "WeightedLoadBalance"});
  return Flags::integer_between(mode.substr(colon + 1), 1, schedule::kMostParallelLanes);
}

}  // namespace

void CompileFlags::ask_for_streams(const std::string& flag, uint64_t count) {
  if (!streams_flag_.empty() && options.plan.parallel_streams != count) {
    fail("it asks for {}, and --{} for {}; keep one of them", count_of(count, "stream"), streams_flag_,
         options.plan.parallel_streams);
  }
  streams_flag_ = flag;
  options.plan.parallel_streams = static_cast<uint32_t>(count);
}

void CompileFlags::declare(Flags& flags) {
  declare_load_flags(flags, options.load);
  flags.option("cann_version", "X.Y", "Write forms that this CANN loads: 8.5, 9.0, 9.1 or 9.2 (the default)",
               [this](const std::string& text) { options.cann_version = cann_named(text); });
  declare_streams(flags);
  flags.option("max_memory", "SIZE", "Cap on memory_size, such as 2GiB; parallelism is given up to meet it",
               Flags::size(options.plan.max_memory));
  flags.option("effort", "LEVEL", "Search budget: fast, normal (the default) or high", [this](const std::string& text) {
    options.plan.effort = static_cast<schedule::Effort>(Flags::choice(text, {"fast", "normal", "high"}));
  });
  flags.option("launch_us", "US", "Modelled cost of a launch; default: the chip's, 1 or 2",
               microseconds(options.plan.overheads.launch_us));
  flags.option("event_us", "US", "Modelled cost of a record or a wait (default 1)",
               microseconds(options.plan.overheads.event_us));
  flags.toggle("require_kernels", "Refuse to write a file with unlinked kernels", Flags::set(options.require_kernels));
  flags.option("dump", "DIR", "Write the JSON reports here", Flags::store(options.dump));
  flags.option("depfile", "FILE", "List every file read, for Make and Ninja", Flags::store(options.depfile));
  declare_atc(flags);
}

void CompileFlags::declare_streams(Flags& flags) {
  flags.option("parallel_streams", "N", "Streams that the scheduler may use (default 8)",
               [this](const std::string& text) {
                 ask_for_streams("parallel_streams", Flags::integer_between(text, 1, schedule::kMostParallelLanes));
               });
  flags.option("keep_schedule", "FILE", "Keep the streams, order and offsets of this tasks.json or .om where legal",
               Flags::store(options.keep_schedule));
  flags.option("max_streams", "N", "Cap on stream_num", Flags::integer(options.plan.max_streams, 1, UINT32_MAX));
  flags.option("max_events", "N", "Cap on event_num", Flags::integer(options.plan.max_events, 0, UINT32_MAX));
  flags.option("max_tasks_per_stream", "N", "Cap on a stream's queue entries",
               Flags::integer(options.plan.max_tasks_per_stream, 1, UINT32_MAX));
}

void CompileFlags::declare_atc(Flags& flags) {
  flags.option("multi_stream_parallel_mode", "MODE:N", "As --parallel_streams=N", [this](const std::string& text) {
    ask_for_streams("multi_stream_parallel_mode", streams_of_mode(text));
  });
  flags.toggle("enable_single_stream", "One parallel stream, and no labelled or attached ones", [this](bool on) {
    options.single_stream = on;
    if (on) ask_for_streams("enable_single_stream", 1);
  });
  flags.toggle("disable_reuse_memory", "Give every tensor bytes of its own",
               [this](bool on) { options.plan.reuse_memory = !on; });
  flags.option("external_weight", "0|1", "1 writes the weights to the folder `weight` beside the .om",
               [this, &flags](const std::string& text) {
                 const size_t mode = Flags::choice(text, {"0", "1", "2"});
                 if (mode == 2 && !flags.given("atc")) {
                   fail(
                       "not supported: CANN 8.5 misreads weights that share one file; use 1, or have atc compile the "
                       "model, with --atc=PROGRAM");
                 }
                 options.external_weights = mode == 1;
               });
  flags.toggle("display_model_info", "Also print atc's model information", Flags::set(display_model_info_));
  atc.declare(flags);
}

Exit CompileFlags::run(Diagnostics& diagnostics) {
  if (json && display_model_info_) fail("--display_model_info prints text, so it cannot go with --format=json");
  std::optional<atc::Runner> runner;  // its files are read until the outputs are committed
  Outputs outputs;
  if (atc.drives_atc()) {
    compiled_ = driver::compile_with_atc(options, runner.emplace(atc.options()), outputs, diagnostics);
  } else {
    atc.warn_of_ignored(diagnostics);
    compiled_ = driver::compile(options, outputs, diagnostics);
  }
  warn_if_assumed(compiled_.file.models.front().soc_version, diagnostics);
  refuse_warnings(diagnostics);
  // Printing can fail, and then no file may have changed.
  print(json ? report::compiled_json(compiled_.file, diagnostics.warnings()) : compiled_.summary);
  if (display_model_info_) print(om::atc_info(om::read_om(compiled_.written)));
  outputs.commit();
  return Exit::Done;
}

}  // namespace omc::app
