"""Every flag that atc's source defines in CANN 9.2, with a value that atc takes. FILE stands for an existing file."""

# With these, omc leaves the whole job to atc.
UNCUT = dict(
    cluster_config="FILE", compression_optimize_conf="FILE",
    external_weight="2", framework="3", hccl_sub_comm_config="FILE",
    input_fp16_nodes="x", input_hint_shape="0:[4,8]", input_shape_range="x:[1~4,8]", insert_op_conf="FILE",
    is_input_adjust_hw_layout="true", is_output_adjust_hw_layout="true", singleop="FILE", weight="FILE")

# omc makes the gears itself, unless the model goes to atc whole.
GEARS = dict(dynamic_batch_size="1,2", dynamic_dims="1;2", dynamic_image_size="4,4;8,8")

# Each piece gets these.
PASSED_ON = dict(
    ac_parallel_enable="1", aicore_num="8", allow_hf32="true", atomic_clean_policy="1", auto_tune_mode="RL,GA",
    buffer_optimize="off_optimize", build_config="make -s", cal_conf="FILE", check_report="report.json",
    compress_weight_conf="FILE", core_type="AiCore", customize_dtypes="FILE", debug_dir="debug", deterministic="1",
    deterministic_level="1", device_id="0", disable_reuse_memory="1", dump_mode="0", enable_attr_compression="false",
    enable_compress_weight="true", enable_scope_fusion_passes="A,B", enable_single_stream="true",
    enable_small_channel="1", fusion_switch_file="FILE", h2d_overlapped_with_compute="1", host_env_cpu="aarch64",
    host_env_os="linux", input_format="ND", is_weight_clip="1", jit_compile="1", keep_dtype="FILE", log="error",
    mdl_bank_path="FILE", modify_mixlist="FILE", oo_level="O1", op_bank_path="FILE", op_compiler_cache_dir="kernels",
    op_compiler_cache_mode="enable", op_debug_config="FILE", op_debug_level="0", op_name_map="FILE",
    op_precision_mode="FILE", op_select_implmode="high_precision", optimization_switch="pass:on",
    optypelist_for_implmode="Pooling", precision_mode="force_fp16", precision_mode_v2="fp16", quant_dumpable="1",
    raw_ge_options="FILE", raw_ge_options_ignore_unsupported="true", save_original_model="false",
    shape_generalized_build_mode="shape_precise", soc_version="Ascend310P3", sparsity="1",
    static_model_ops_lower_limit="-1", status_check="1", target="mini", tiling_schedule_optimize="1", virtual_type="0")

# omc acts on these itself.
CONSUMED = dict(display_model_info="1", help="false", input_shape="x:4,8", json="m.json", mode="0", model="model.onnx",
                om="old.om", out_nodes="y", output="out", output_type="FP32")
