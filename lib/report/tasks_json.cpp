// A task's line holds neither its position nor another task's, so an added task changes no other line.
#include "description/attrs_json.h"
#include "report/json_parts.h"

namespace omc::report {
namespace {

void write_tensors(JsonReport& out, std::string_view key, const std::vector<ListedTensor>& tensors) {
  out.rows(key, tensors, [&](const ListedTensor& tensor) {
    out.field("name", tensor.name).field("type", tensor.type).field("offset", tensor.offset);
    if (tensor.bytes) out.field("bytes", *tensor.bytes);
    out.optional_field("layout", tensor.layout);
    out.optional_field("source", tensor.source);
    if (!tensor.aipp.empty()) description::write_attrs(out.key("aipp"), tensor.aipp);
    out.optional_field("view_of", tensor.view_of);
    if (tensor.view_offset != 0) out.field("view_offset", tensor.view_offset);
  });
}

// Where the task picks its entry by key, 0 is a key like any other.
void write_kernel_fields(JsonReport& out, const ListedKernel& kernel, bool keyed = false) {
  out.field("kernel", kernel.name);
  out.optional_field("symbol", kernel.symbol);
  out.optional_field("core", kernel.core);
  out.field("block_dim", kernel.block_dim);
  out.optional_field("binary", kernel.binary);
  out.optional_field("tiling", kernel.tiling);
  if (keyed || kernel.tiling_key != 0) out.field("tiling_key", kernel.tiling_key);
  out.optional_field("launch_settings", kernel.launch_settings);
}

void write_arg_fields(JsonReport& out, const ListedArg& arg) {
  out.field("kind", arg.kind);
  out.optional_field("member", arg.member);
  out.optional_field("tensor", arg.tensor);
  out.optional_field("type", arg.type);
  if (arg.size) out.field("size", *arg.size);
  out.optional_field("view_of", arg.view_of);
  out.optional_field("alias_of", arg.alias_of);
  if (arg.view_offset != 0) out.field("view_offset", arg.view_offset);
  out.optional_field("parts", arg.parts);
  if (arg.value) out.field("value", *arg.value);
  if (arg.offset) out.field("offset", *arg.offset);
}

void write_args(JsonReport& out, std::string_view key, const std::vector<ListedArg>& args) {
  if (!args.empty()) out.objects(key, args, [&](const ListedArg& arg) { write_arg_fields(out, arg); });
}

void write_task_fields(JsonReport& out, const ListedTask& task) {
  out.field("type", om::name_of(task.type)).field("stream", task.stream.index());
  out.optional_field("op", task.op);
  out.optional_field("op_type", task.op_type);
  out.optional_field("module_path", task.module_path);
  out.optional_field("attrs", task.attrs);
  out.optional_field("launch", task.launch);
  if (task.launch_index) out.field("launch_index", *task.launch_index);
  if (task.kernel) write_kernel_fields(out, *task.kernel, task.type == om::TaskType::AllKernel);
  out.optional_field("fingerprint", task.fingerprint);
  if (!task.members.empty()) {
    out.objects("members", task.members, [&](const ListedMember& member) {
      out.field("name", member.name);
      out.optional_field("attrs", member.attrs);
      write_kernel_fields(out, member.kernel);
      out.field("early_start_mask", member.early_start_mask);
    });
  }
  out.optional_field("args_format", task.args_format);
  write_args(out, "args", task.args);
  write_args(out, "other_ports", task.other_ports);
  out.optional_field("extra_args", task.extra_args);
  if (!task.labels.empty()) out.field("labels", task.labels.get());
  if (!task.started_streams.empty()) out.values("started_streams", task.started_streams, &om::StreamId::index);
  out.optional_field("action", task.action);
  if (task.range) {
    out.key("range").begin_object();
    write_arg_fields(out, *task.range);
    out.end();
  }
  out.optional_field("payload", task.payload);
  if (const analysis::Role role = analysis::role_of(task.type);
      role == analysis::Role::Record || role == analysis::Role::Wait) {
    out.field("event", task.event.index());
    out.optional_field("from", task.from);
    out.optional_field("to", task.to);
    out.field("reason", name_of(task.reason));
  } else {
    out.optional_field("to", task.to);
  }
}

void write_model_fields(JsonReport& out, const Listing& listing) {
  out.field("name", listing.name).field("soc_version", listing.soc_version);
  out.field("stream_num", listing.stream_num).field("event_num", listing.event_num);
  out.field("notify_num", listing.notify_num);
  out.field("memory_size", listing.memory_size).field("weight_size", listing.weight_size);
  write_tensors(out, "inputs", listing.inputs);
  write_tensors(out, "outputs", listing.outputs);
  out.rows("streams", listing.streams, [&](const ListedStream& stream) { write_stream_fields(out, stream); });
  out.rows("tasks", listing.tasks, [&](const ListedTask& task) { write_task_fields(out, task); });
}

}  // namespace

void write_stream_fields(JsonReport& out, const ListedStream& stream) {
  out.field("id", stream.id.index()).field("role", stream.role ? name_of(*stream.role) : "unknown");
  out.optional_field("name", stream.name);
  if (stream.continues) out.field("continues", stream.continues.index());
}

void write_path_fields(JsonReport& out, const ListedPath& path) {
  out.field("path", path.name);
  if (path.gear) out.field("gear", *path.gear).field("gear_values", path.gear_values);
  out.field("branches", path.branches);
}

void write_task_list(JsonReport& out, const Listing& listing) {
  out.field("omc_tasks", kFormatVersion).field("revision", listing.revision);
  if (listing.filtered) out.field("filtered", true);
  out.optional_field("task_info", listing.task_info);
  const auto write_model = [&](const Listing& model) { write_model_fields(out, model); };
  const auto write_path = [&](const Listing& path) {
    write_path_fields(out, path.path);
    write_model(path);
  };
  write_model(listing);
  if (!listing.paths.empty()) out.sections("paths", listing.paths, write_path);
  if (!listing.submodels.empty()) out.sections("submodels", listing.submodels, write_model);
}

}  // namespace omc::report
