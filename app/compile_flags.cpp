#include "compile_flags.h"

#include <array>

#include "load_flags.h"
#include "om/atc_views.h"
#include "report/compile_json.h"
#include "schedule/window.h"
#include "support/limits.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::app {
namespace {

// They steer atc's kernel compiler or its way of writing, and leave the model's interface alone.
constexpr std::string_view kIgnoredFlags =
    "ac_parallel_enable aicore_num allow_hf32 auto_tune_mode buffer_optimize compress_weight_conf core_type "
    "customize_dtypes debug_dir deterministic enable_attr_compression enable_compress_weight "
    "enable_scope_fusion_passes "
    "enable_small_channel fusion_switch_file keep_dtype mdl_bank_path modify_mixlist op_bank_path "
    "op_compiler_cache_dir "
    "op_compiler_cache_mode op_debug_config op_debug_level op_precision_mode op_select_implmode "
    "optypelist_for_implmode "
    "precision_mode precision_mode_v2 sparsity tiling_schedule_optimize topo_sorting_mode "
    "atomic_clean_policy check_report export_compile_stat host_env_cpu host_env_os oo_constant_folding oo_level "
    "quant_dumpable save_original_model status_check virtual_type";

struct Refusal {
  std::string_view flags;
  std::string_view reason;
};

constexpr std::array kRefusals{
    Refusal{"insert_op_conf", "omc inserts no AIPP preprocessing; put it in the model"},
    Refusal{"input_fp16_nodes is_input_adjust_hw_layout is_output_adjust_hw_layout",
            "omc converts neither precision nor layout; export the model with the types that you want"},
    Refusal{"dynamic_batch_size dynamic_image_size dynamic_dims input_shape_range",
            "omc needs static shapes; compile once for each --input_shape"},
    Refusal{"weight singleop", "omc reads ONNX models, graph descriptions and .om files only"},
};

Flags::Take microseconds(double& into) {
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
  flags.option("launch_us", "US", "Modelled cost of a launch (default 2)",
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
  flags.toggle("display_model_info", "Also print atc's model information", Flags::set(display_model_info_));
  const auto hidden = [&](std::string_view name, Flags::Take take) {
    flags.option(std::string(name), "", "", std::move(take), Flags::Use::Hidden);
  };
  hidden("framework", [](const std::string& text) {
    if (text != "5") fail("{} is not supported: of atc's frameworks omc reads only ONNX, which is 5", quote(text));
  });
  hidden("external_weight", [](const std::string& text) {
    if (text != "0") fail("not supported: omc always stores weights in the .om");
  });
  for (const std::string_view name : split(kIgnoredFlags, ' ')) {
    hidden(name, [this, name](const std::string& /*value*/) { ignored_.push_back(fmt::format("--{}", name)); });
  }
  for (const Refusal& refusal : kRefusals) {
    for (const std::string_view name : split(refusal.flags, ' ')) {
      hidden(name, [&refusal](const std::string& /*value*/) { fail("not supported: {}", refusal.reason); });
    }
  }
}

Exit CompileFlags::run(Diagnostics& diagnostics) {
  if (json && display_model_info_) fail("--display_model_info prints text, so it cannot go with --format=json");
  if (!ignored_.empty()) {
    diagnostics.warn("ignoring {}: omc compiles no kernels, and converts neither precision nor layout",
                     join(ignored_, ", "));
  }
  Outputs outputs;
  compiled_ = driver::compile(options, outputs, diagnostics);
  warn_if_assumed(compiled_.file.models.front().soc_version, diagnostics);
  refuse_warnings(diagnostics);
  // Printing can fail, and then no file may have changed.
  print(json ? report::compiled_json(compiled_.file, diagnostics.warnings()) : compiled_.summary);
  if (display_model_info_) print(om::atc_info(om::read_om(compiled_.written)));
  outputs.commit();
  return Exit::Done;
}

}  // namespace omc::app
