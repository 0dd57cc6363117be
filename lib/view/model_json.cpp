#include "view/model_json.h"

#include <algorithm>

#include "analysis/names.h"
#include "om/args_table.h"
#include "om/forms.h"
#include "report/super_kernels.h"
#include "support/error.h"
#include "support/groups.h"
#include "support/text.h"
#include "view/answers_json.h"
#include "view/rows.h"

namespace omc::view {
namespace {

using namespace analysis;
using json::Layout;
using om::TaskId;

std::string_view name_of(Role role) {
  constexpr std::array kNames{"work", "record", "wait", "end", "marker"};
  return kNames.at(static_cast<size_t>(role));
}

// An address or the tiling bytes, in hex; empty for other slots.
std::string content_of(const om::Model& model, const om::Slot& slot) {
  constexpr size_t kTilingBytesShown = 256;
  if (slot.kind != om::SlotKind::Tiling) {
    return slot.kind == om::SlotKind::Value || slot.value == 0 ? "" : fmt::format("{:#x}", slot.value);
  }
  const std::string_view data = model.tilings[slot.index].data;
  return to_hex(data.substr(0, kTilingBytesShown)) + (data.size() > kTilingBytesShown ? "..." : "");
}

class ModelWriter {
 public:
  ModelWriter(const Analysis& analysis, report::JsonReport& out) : answers_(analysis), out_(out) {
    reads_ = {flow_.actors.size(), [&](const auto& add) {
                for (const BufferId id : flow_.buffers.ids()) {
                  for (const analysis::Read& read : flow_.buffers[id].readers) add(read.actor, id);
                }
              }};
    writes_ = {flow_.actors.size(), [&](const auto& add) {
                 for (const BufferId id : flow_.buffers.ids()) {
                   for (const ActorId writer : flow_.buffers[id].writers) add(writer, id);
                 }
               }};
  }

  void write(std::string_view path) {
    out_.begin_object(Layout::Lines);
    if (!path.empty()) out_.field("path", path);
    write_totals();
    write_answers(answers_, out_);
    out_.rows("rows", group_streams(analysis_), [&](const Row& row) { write_row(row); });
    out_.rows("tasks", model_.tasks.ids(), [&](TaskId task) { write_task(task); });
    out_.rows("buffers", flow_.buffers.ids(), [&](BufferId buffer) { write_buffer(buffer); });
    if (flow_.actors.empty()) write_ops();
    out_.end();
  }

 private:
  void write_text(std::string_view key, std::string_view text) {
    if (!text.empty()) out_.field(key, printable(text));
  }

  void write_time(std::string_view key, timing::Time time) { out_.field(key, timing::to_us(time)); }

  void write_span(analysis::Span span) {
    if (!span.ran()) return;
    write_time("start", span.start);
    write_time("end", span.end);
  }

  void write_totals() {
    write_text("name", model_.name);
    write_text("soc", model_.soc_version);
    out_.field("streamNum", model_.stream_num).field("eventNum", model_.event_num);
    out_.field("memorySize", model_.memory_size).field("zeroCopySize", model_.zero_copy_size);
    out_.field("weightSize", model_.weight_size).field("estimated", timeline_.estimated);
    write_time("end", timeline_.end);
    write_time("launchTime", timeline_.machine.launch);
    write_time("eventTime", timeline_.machine.event);
    if (!analysis_.order.complete() || flow_.actors.empty()) return;
    const analysis::Bounds bounds = lower_bounds(analysis_, timeline_);
    write_time("leastTime", bounds.time());
    write_time("oneStreamTime", bounds.one_stream_time);
  }

  void write_row(const Row& row) {
    const std::vector<analysis::Lane>& lanes = analysis_.order.lanes();
    const uint32_t first = lanes[row.front()].stream.index();
    if (model_.notes && first < model_.notes->streams.size()) {
      out_.field("role", om::name_of(model_.notes->streams[first].role));
      write_text("name", model_.notes->streams[first].name);
    }
    out_.values("streams", row, [&](uint32_t lane) { return lanes[lane].stream.index(); });
    out_.key("tasks").begin_array();
    for (const uint32_t lane : row) {
      for (const TaskId task : lanes[lane].tasks) out_.value(task.index());
    }
    out_.end();
  }

  void write_task(TaskId id) {
    const om::Task& task = model_.tasks[id];
    const Role role = analysis::role_of(task.type);
    out_.field("role", name_of(role)).field("type", om::name_of(om::stored_type(model_, task)));
    out_.field("stream", task.stream.index());
    if (task.stored) out_.field("number", task.stored.index());
    write_span(timeline_.tasks[id]);
    if (role == Role::Record || role == Role::Wait) out_.field("event", analysis::event_name(task));
    if (const timing::Time delay = explain::delay_of(analysis_, timeline_, id); delay > 0) write_time("delay", delay);
    if (task.kernel) write_text("kernel", task.kernel->name);
    if (task.copy) out_.field("copied", task.copy->count);
    if (flow_.actor_of[id]) write_work(id);
  }

  void write_work(TaskId id) {
    const std::vector<om::Slot> slots = slots_of(model_.tasks[id]);
    write_actor(flow_.actors[flow_.actor_of[id]], slots);
    const std::span<const Actor> members = flow_.members_of(id);
    if (!members.empty()) out_.objects("members", members, [&](const Actor& member) { write_member(member, slots); });
  }

  // In order of owner. If the table cannot be assembled, the page says why.
  std::vector<om::Slot> slots_of(const om::Task& task) {
    if (!om::has_args_table(task)) return {};
    try {
      std::vector<om::Slot> slots = om::assemble_args(model_, task).slots;
      std::stable_sort(slots.begin(), slots.end(), by_owner);
      return slots;
    } catch (const Error& error) {
      out_.field("argsError", error.what());
      return {};
    }
  }

  static bool by_owner(const om::Slot& a, const om::Slot& b) { return a.owner < b.owner; }

  void write_member(const Actor& member, std::span<const om::Slot> slots) {
    const om::Op& op = model_.ops[member.op];
    write_span(timeline_.actors[flow_.id_of(member)]);
    write_actor(member, slots);
    if (op.kernel) write_text("kernel", op.kernel->name);
    if (op.member) {
      out_.field("earlyStartMask", model_.members[*op.member].early_start_mask);
      write_text("earlyStart", report::early_start_meaning(model_, op));
      write_text("label", model_.members[*op.member].stream);
    }
  }

  void write_actor(const Actor& actor, std::span<const om::Slot> slots) {
    const ActorId id = flow_.id_of(actor);
    const analysis::Cost& cost = timeline_.costs[id];
    write_text("name", analysis::name_of(model_, flow_, actor));
    write_text("op", model_.ops[actor.op].type);
    if (cost.core != Core::None) out_.field("core", omc::name_of(cost.core)).field("blockDim", cost.block_dim);
    out_.field("cost", cost.us);
    if (cost.estimated) out_.field("estimated", true);
    out_.values("reads", reads_[id], &BufferId::index);
    out_.values("writes", writes_[id], &BufferId::index);
    const auto [first, last] = std::equal_range(slots.begin(), slots.end(), om::Slot{.owner = actor.op}, by_owner);
    out_.key("args").begin_array();
    for (const om::Slot& slot : std::span(first, last)) {
      out_.begin_array().value(om::token_of(slot)).value(printable(om::describe(model_, slot)));
      out_.value(content_of(model_, slot)).end();
    }
    out_.end();
  }

  void write_buffer(BufferId id) {
    const Buffer& buffer = flow_.buffers[id];
    const om::Op& op = model_.ops[buffer.op];
    out_.field("kind", analysis::name_of(buffer.kind));
    write_text("name", analysis::name_of(model_, buffer));
    const bool scratch = buffer.kind == BufferKind::Workspace || buffer.kind == BufferKind::Cleared;
    if (!scratch && buffer.port < op.outputs.size()) out_.field("type", to_string(op.outputs[buffer.port].desc.type));
    out_.field("offset", buffer.bytes.begin).field("size", buffer.bytes.size());
    write_span(answers_.memory.lives[id]);
    if (!buffer.returned.empty()) out_.field("returned", true);
    if (!buffer.replaces.empty()) out_.values("replaces", buffer.replaces, &BufferId::index);
  }

  // Where no task names an op, the page lists the ops by themselves.
  void write_ops() {
    out_.key("ops").begin_array(Layout::Lines);
    for (const om::Op& op : model_.ops) {
      out_.begin_array().value(printable(op.name)).value(printable(op.type));
      out_.value(op.outputs.empty() ? "" : to_string(op.outputs.front().desc.type)).end();
    }
    out_.end();
  }

  const explain::Answers answers_;
  const om::Model& model_ = answers_.model;
  const analysis::Analysis& analysis_ = answers_.analysis;
  const analysis::Dataflow& flow_ = analysis_.flow;
  const analysis::Timeline& timeline_ = answers_.timeline;
  Groups<ActorId, BufferId> reads_;
  Groups<ActorId, BufferId> writes_;
  report::JsonReport& out_;
};

}  // namespace

void write_model(const Analysis& analysis, std::string_view path, report::JsonReport& out) {
  ModelWriter(analysis, out).write(path);
}

}  // namespace omc::view
