// What each revision of tasks.json has added.
#include "report/listing.h"

namespace omc::report {
namespace {

void drop_revision_3(Listing& model) {
  for (ListedTensor& output : model.outputs) {
    output.view_of.clear();
    output.view_offset = 0;
  }
  for (ListedTask& task : model.tasks) {
    task.module_path.clear();
    task.other_ports.clear();
    if (task.kernel) task.kernel->symbol = task.kernel->launch_settings = "";
    for (ListedMember& member : task.members) member.kernel.symbol = member.kernel.launch_settings = "";
    for (ListedArg& arg : task.args) {
      if (!arg.alias_of.empty()) arg.view_offset = 0;
      arg.alias_of.clear();
    }
  }
}

void drop_revision_2(Listing& model) {
  model.task_info.clear();
  for (ListedTask& task : model.tasks) {
    task.attrs = task.payload = task.action = "";
    task.range.reset();
    if (!task.kernel && task.type != om::TaskType::MemcpyAsync) task.args.clear();
    for (ListedArg& arg : task.args) arg = {arg.kind, arg.member, arg.tensor, arg.value, arg.offset};
    for (ListedMember& member : task.members) member.attrs.clear();
  }
}

}  // namespace

void reduce_to_revision(Listing& listing, uint32_t revision) {
  if (revision >= listing.revision) return;
  const auto reduce = [&](Listing& model) {
    if (revision < 3) drop_revision_3(model);
    if (revision < 2) drop_revision_2(model);
  };
  reduce(listing);
  for (Listing& submodel : listing.submodels) reduce(submodel);
  listing.revision = revision;
}

std::string lacked_by_revision(uint32_t revision) {
  return std::string(revision < 2 ? "tensor types, views, attributes, task payloads, " : "") +
         "entry symbols, launch settings, aliases, the slices that outputs are, and tensors that no argument names";
}

}  // namespace omc::report
