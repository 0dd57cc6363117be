// A task's line holds neither its position nor another task's, so an added task changes no other line.
#include "description/attrs_json.h"
#include "report/json_parts.h"

namespace omc::report {
namespace {

using json::Layout;
using json::Writer;

void write_tensors(Writer& out, std::string_view key, const std::vector<ListedTensor>& tensors) {
  out.key(key).begin_array(Layout::Lines);
  for (const ListedTensor& tensor : tensors) {
    out.begin_object().field("name", tensor.name).field("type", tensor.type).field("offset", tensor.offset);
    if (tensor.bytes) out.field("bytes", *tensor.bytes);
    optional_field(out, "layout", tensor.layout);
    optional_field(out, "source", tensor.source);
    if (!tensor.aipp.empty()) description::write_attrs(out.key("aipp"), tensor.aipp);
    optional_field(out, "view_of", tensor.view_of);
    if (tensor.view_offset != 0) out.field("view_offset", tensor.view_offset);
    out.end();
  }
  out.end();
}

// Where the task picks its entry by key, 0 is a key like any other.
void write_kernel_fields(Writer& out, const ListedKernel& kernel, bool keyed = false) {
  out.field("kernel", kernel.name);
  optional_field(out, "symbol", kernel.symbol);
  optional_field(out, "core", kernel.core);
  out.field("block_dim", kernel.block_dim);
  optional_field(out, "binary", kernel.binary);
  optional_field(out, "tiling", kernel.tiling);
  if (keyed || kernel.tiling_key != 0) out.field("tiling_key", kernel.tiling_key);
  optional_field(out, "launch_settings", kernel.launch_settings);
}

void write_arg(Writer& out, const ListedArg& arg) {
  out.begin_object().field("kind", arg.kind);
  optional_field(out, "member", arg.member);
  optional_field(out, "tensor", arg.tensor);
  optional_field(out, "type", arg.type);
  if (arg.size) out.field("size", *arg.size);
  optional_field(out, "view_of", arg.view_of);
  optional_field(out, "alias_of", arg.alias_of);
  if (arg.view_offset != 0) out.field("view_offset", arg.view_offset);
  optional_field(out, "parts", arg.parts);
  if (arg.value) out.field("value", *arg.value);
  if (arg.offset) out.field("offset", *arg.offset);
  out.end();
}

void write_args(Writer& out, std::string_view key, const std::vector<ListedArg>& args) {
  if (args.empty()) return;
  out.key(key).begin_array();
  for (const ListedArg& arg : args) write_arg(out, arg);
  out.end();
}

void write_task(Writer& out, const ListedTask& task) {
  out.begin_object().field("type", om::name_of(task.type)).field("stream", task.stream.index());
  optional_field(out, "op", task.op);
  optional_field(out, "op_type", task.op_type);
  optional_field(out, "module_path", task.module_path);
  optional_field(out, "attrs", task.attrs);
  optional_field(out, "launch", task.launch);
  if (task.launch_index) out.field("launch_index", *task.launch_index);
  if (task.kernel) write_kernel_fields(out, *task.kernel, task.type == om::TaskType::AllKernel);
  optional_field(out, "fingerprint", task.fingerprint);
  if (!task.members.empty()) {
    out.key("members").begin_array();
    for (const ListedMember& member : task.members) {
      out.begin_object().field("name", member.name);
      optional_field(out, "attrs", member.attrs);
      write_kernel_fields(out, member.kernel);
      out.field("early_start_mask", member.early_start_mask).end();
    }
    out.end();
  }
  optional_field(out, "args_format", task.args_format);
  write_args(out, "args", task.args);
  write_args(out, "other_ports", task.other_ports);
  optional_field(out, "extra_args", task.extra_args);
  if (!task.labels.empty()) out.field("labels", task.labels.get());
  if (!task.started_streams.empty()) {
    out.key("started_streams").begin_array();
    for (const om::StreamId stream : task.started_streams) out.value(stream.index());
    out.end();
  }
  optional_field(out, "action", task.action);
  if (task.range) write_arg(out.key("range"), *task.range);
  optional_field(out, "payload", task.payload);
  if (const analysis::Role role = analysis::role_of(task.type);
      role == analysis::Role::Record || role == analysis::Role::Wait) {
    out.field("event", task.event.index());
    optional_field(out, "from", task.from);
    optional_field(out, "to", task.to);
    out.field("reason", name_of(task.reason));
  } else {
    optional_field(out, "to", task.to);
  }
  out.end();
}

void write_model_fields(Writer& out, const Listing& listing, const Sink& sink) {
  out.field("name", listing.name).field("soc_version", listing.soc_version);
  out.field("stream_num", listing.stream_num).field("event_num", listing.event_num);
  out.field("notify_num", listing.notify_num);
  out.field("memory_size", listing.memory_size).field("weight_size", listing.weight_size);
  write_tensors(out, "inputs", listing.inputs);
  write_tensors(out, "outputs", listing.outputs);
  out.key("streams").begin_array(Layout::Lines);
  for (const ListedStream& stream : listing.streams) {
    write_stream_fields(out.begin_object(), stream);
    out.end();
  }
  out.end().key("tasks").begin_array(Layout::Lines);
  for (const ListedTask& task : listing.tasks) {
    write_task(out, task);
    sink(out.take());
  }
  out.end();
}

}  // namespace

void write_stream_fields(Writer& out, const ListedStream& stream) {
  out.field("id", stream.id.index()).field("role", stream.role ? name_of(*stream.role) : "unknown");
  optional_field(out, "name", stream.name);
  if (stream.continues) out.field("continues", stream.continues.index());
}

void write_path_fields(Writer& out, const ListedPath& path) {
  out.field("path", path.name);
  if (path.gear) out.field("gear", *path.gear).field("gear_values", path.gear_values);
  out.field("branches", path.branches);
}

void write_tasks_json(const Listing& listing, const Sink& sink) {
  Writer out;
  out.begin_object().field("omc_tasks", kFormatVersion).field("revision", listing.revision);
  if (listing.filtered) out.field("filtered", true);
  optional_field(out, "task_info", listing.task_info);
  write_model_fields(out, listing, sink);
  if (!listing.paths.empty()) {
    out.key("paths").begin_array();
    for (const Listing& path : listing.paths) {
      write_path_fields(out.begin_object(Layout::Lines), path.path);
      write_model_fields(out, path, sink);
      out.end();
    }
    out.end();
  }
  if (!listing.submodels.empty()) {
    out.key("submodels").begin_array();
    for (const Listing& submodel : listing.submodels) {
      write_model_fields(out.begin_object(Layout::Lines), submodel, sink);
      out.end();
    }
    out.end();
  }
  sink(out.end().take());
}

}  // namespace omc::report
