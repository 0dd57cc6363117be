#include "atc/flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/text.h"

namespace omc::atc {
namespace {

constexpr std::string_view kNoConversion =
    "omc converts neither precision nor layout; export the model with the types that you want";
constexpr std::string_view kOnlyOnnx = "of atc's inputs omc reads only ONNX models, which are --framework=5";

// Here a `name` lists several flags, with spaces between them.
constexpr auto kGroups = std::to_array<Flag>({
    {"ac_parallel_enable allow_hf32 atomic_clean_policy auto_tune_mode buffer_optimize build_config "
     "core_type deterministic deterministic_level device_id dump_mode enable_attr_compression enable_compress_weight "
     "enable_scope_fusion_passes enable_small_channel export_compile_stat h2d_overlapped_with_compute host_env_cpu "
     "host_env_os is_weight_clip jit_compile oo_constant_folding oo_level op_compiler_cache_mode op_debug_level "
     "op_select_implmode optimization_switch optypelist_for_implmode precision_mode precision_mode_v2 quant_dumpable "
     "raw_ge_options_ignore_unsupported save_original_model shape_generalized_build_mode sparsity "
     "static_model_ops_lower_limit status_check target tiling_schedule_optimize topo_sorting_mode virtual_type",
     Role::Steers},
    {"cal_conf compress_weight_conf customize_dtypes fusion_switch_file keep_dtype mdl_bank_path modify_mixlist "
     "op_bank_path op_debug_config op_name_map op_precision_mode raw_ge_options",
     Role::Steers, Value::Input},
    {"check_report debug_dir op_compiler_cache_dir", Role::Steers, Value::Sideline},

    {"insert_op_conf", Role::Uncut, Value::Input, "omc inserts no AIPP preprocessing; put it in the model"},
    {"input_fp16_nodes", Role::Uncut, Value::Setting, kNoConversion},
    {"is_input_adjust_hw_layout is_output_adjust_hw_layout", Role::Uncut, Value::Setting, kNoConversion, "false"},
    // Its calibration data are inputs of the whole model, so a piece cannot use them.
    {"compression_optimize_conf", Role::Uncut, Value::Input, "omc quantises nothing; export a quantised model"},
    {"input_hint_shape input_shape_range", Role::Uncut, Value::Setting,
     "omc needs static shapes; list them as gears, with --dynamic_dims"},
    {"framework", Role::Uncut, Value::Setting, kOnlyOnnx, "5"},
    {"singleop weight", Role::Uncut, Value::Input, kOnlyOnnx},
    {"cluster_config hccl_sub_comm_config", Role::Uncut, Value::Input,
     "omc does not spread a model over devices; compile each rank's model"},

    {"aicore_num disable_reuse_memory enable_single_stream input_format soc_version", Role::Shared},
    {"log", Role::Shared, Value::Sideline},
    {"external_weight input_shape json mode multi_stream_parallel_mode out_nodes output output_type", Role::Consumed},
    {"dynamic_batch_size dynamic_image_size dynamic_dims", Role::Consumed},
    {"model om", Role::Consumed, Value::Input},
});

}  // namespace

const std::vector<Flag>& known_flags() {
  static const std::vector<Flag> flags = [] {
    std::vector<Flag> all;
    for (const Flag& group : kGroups) {
      for (const std::string_view name : split(group.name, ' ')) all.emplace_back(group).name = name;
    }
    return all;
  }();
  return flags;
}

const Flag* find_flag(std::string_view name) {
  const std::vector<Flag>& flags = known_flags();
  const auto found = std::find_if(flags.begin(), flags.end(), [&](const Flag& flag) { return flag.name == name; });
  return found == flags.end() ? nullptr : &*found;
}

std::optional<std::string> uncut_flag(const FlagValues& flags) {
  for (const auto& [name, value] : flags) {
    const Flag* flag = find_flag(name);
    const bool combines_weights = name == "external_weight" && value == "2";  // omc itself takes only 0 and 1
    if (combines_weights || (flag != nullptr && flag->role == Role::Uncut && value != flag->harmless)) {
      return fmt::format("--{}={}", name, printable(value));
    }
  }
  return std::nullopt;
}

FlagValues flags_for_pieces(FlagValues flags) {
  std::erase_if(flags, [](const auto& entry) {
    const Flag* flag = find_flag(entry.first);
    return flag != nullptr && (flag->role == Role::Uncut || flag->role == Role::Consumed);
  });
  return flags;
}

}  // namespace omc::atc
