#pragma once

#include <string_view>

// The attributes that both the reader and the writer know.
namespace omc::om::attr {

// omc's own. A file with a higher version is read as if another compiler had made it.
constexpr int kNotesVersion = 1;
constexpr std::string_view kVersion = "_omc_version";
constexpr std::string_view kModelNotes = "_omc_model";
constexpr std::string_view kOpNotes = "_omc_op";
constexpr std::string_view kPortable = "_omc_portable";
constexpr std::string_view kForeign = "_omc_foreign";  // on an op whose origin is not the model's

// Of a model.
constexpr std::string_view kSocVersion = "soc_version";
constexpr std::string_view kOutputNames = "attr_model_out_nodes_name";
constexpr std::string_view kSubMemory = "sub_memory_info";
constexpr std::string_view kNotifyTypes = "notify_types";
constexpr std::string_view kTaskListCopy = "tasks";
constexpr std::string_view kSizes = "om_info_list";

// Of an op.
constexpr std::string_view kEngine = "_ge_attr_op_kernel_lib_name";
constexpr std::string_view kImplyType = "imply_type";
constexpr std::string_view kSymbol = "_kernelname";
constexpr std::string_view kStoreName = "_tbe_kernel_name_for_load";
constexpr std::string_view kBinId = "_kernel_bin_id";
constexpr std::string_view kFirstKeyedEntry = "_kernel_list_first_name";
constexpr std::string_view kMagic = "tvm_magic";
constexpr std::string_view kCoreType = "_cube_vector_core_type";
constexpr std::string_view kRatio = "_task_ratio_cube_vector";
constexpr std::string_view kInterCoreSync = "_inter_core_sync";
constexpr std::string_view kSyncAddressFirst = "_mode_in_args_first_field";
constexpr std::string_view kScheduleMode = "_soft_sync_schedule_mode";
constexpr std::string_view kMaxTiling = "op_para_size";
constexpr std::string_view kOverflowType = "globalworkspace_type";
constexpr std::string_view kTilingIds = "_op_tiling_ids";
constexpr std::string_view kAttachedStream = "_attached_stream_id";
constexpr std::string_view kAttachedStreams = "_attached_stream_info_list";
constexpr std::string_view kAttachedResource = "_attached_resource_id";
constexpr std::string_view kSubGraph = "_sk_sub_graph";
constexpr std::string_view kCleanStarts = "automic_add_addr_start";  // an atomic clean's workspaces again, so spelt
constexpr std::string_view kValue = "value";
constexpr std::string_view kLaunchPrefix = "_custom_launch_";

// Of the ops of control flow.
constexpr std::string_view kLabel = "_label_switch_index";
constexpr std::string_view kLabelList = "_label_switch_list";
constexpr std::string_view kMergedLabels = "_omc_labels";
constexpr std::string_view kStartedStreams = "active_stream_list";
constexpr std::string_view kHoldsStreams = "_switch_branch_node_label";  // without it, they start with every run

// Of a tensor, or of a SuperKernel's Data op.
constexpr std::string_view kZeroCopy = "_is_zero_copy_block";
constexpr std::string_view kParentIndex = "_parent_node_index";

}  // namespace omc::om::attr
