#include "lower/forms.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "graph/problems.h"
#include "om/args_table.h"
#include "om/call_digest.h"
#include "om/cann_needs.h"
#include "support/bytes.h"
#include "support/text.h"

namespace omc::lower {
namespace {

using om::OpId;
using om::TaskType;

constexpr std::string_view kSyncAddress = "{ffts_addr}";

// A task in a draft, and what omc notes of it.
struct Declared {
  program::Launch& launch;
  om::Task& task;
  om::LaunchInfo& info;
  uint32_t position;  // among its node's

  std::string label() const { return graph::launch_label(info.name, position); }
  bool has_sync_address() const { return task.kernel->args_format.find(kSyncAddress) != std::string::npos; }
};

// A CUSTOM_KERNEL task has no tiling and no sync address, and the loader registers all the kernels of its op as one
// kind.
bool needs_portable_form(const std::vector<Declared>& launches, const Soc& soc) {
  const auto kind_of = [&](const Declared& one) {
    return soc.vector_cores == 0 && one.info.core != Core::AiCpu ? Core::Aic : one.info.core;
  };
  return std::any_of(launches.begin(), launches.end(), [&](const Declared& one) {
    return one.task.kernel->tiling || one.has_sync_address() || kind_of(one) != kind_of(launches.front());
  });
}

// The launches are all for one kind of core.
void warn_of_custom_kernel_limits(const om::Op& op, const std::vector<Declared>& launches, const Soc& soc,
                                  Diagnostics& diagnostics) {
  const Declared& first = launches.front();
  if (first.info.core == Core::AiCpu) {
    diagnostics.warn("node {}: {} is aicpu, but the known loader starts every declared launch on the AI cores",
                     quote(op.name), first.label());
  } else if (first.info.core == Core::Mix && soc.family.ffts_plus) {
    diagnostics.warn(
        "node {}: {} is mix, but the known loader gives a declared launch no sync address; if its kernel takes one, "
        "make that its first argument: SyncAddress() in a plugin, {} in a description",
        quote(op.name), first.label(), kSyncAddress);
  }
}

void choose_for_launches(om::Op& op, const std::vector<Declared>& launches, Cann target, const Soc& soc,
                         Diagnostics& diagnostics) {
  const auto asks = std::find_if(launches.begin(), launches.end(), std::mem_fn(&Declared::has_sync_address));
  if (asks != launches.end() && !soc.family.ffts_plus) {
    diagnostics.error("node {}: {}: args has {}, which kernels for the {} do not take", quote(op.name), asks->label(),
                      kSyncAddress, soc.name);
  }
  if (target >= om::kFirstWithCustomKernel && !needs_portable_form(launches, soc)) {
    return warn_of_custom_kernel_limits(op, launches, soc, diagnostics);
  }
  op.form = om::Form::Portable;
  for (const Declared& one : launches) {
    one.launch.queue_entries -= om::queue_entries(TaskType::CustomKernel) - om::queue_entries(TaskType::Kernel);
    if (one.info.core == Core::AiCpu) one.task.kernel->kernel_type = om::KernelType::AiCpu;
    if (one.info.core == Core::Mix && soc.family.ffts_plus && !one.has_sync_address()) {
      one.task.kernel->args_format.insert(0, kSyncAddress);
    }
  }
}

// Puts the tilings of portable SuperKernels after the weights, and equal ones only once.
class TilingPlacer {
 public:
  TilingPlacer(om::Model& model, const Soc& soc) : model_(model), soc_(soc) {}

  void place(om::Op& member) {
    const std::string& data = model_.tilings[*member.tiling].data;
    const auto [found, is_new] = offsets_.try_emplace(data, round_up(model_.weight_size, kBlockAlignment));
    member.tiling_offset = found->second;
    if (!is_new) return;
    model_.weights.push_back({found->second, Blob(data)});
    model_.weight_size = round_up(found->second + padded_size(data.size(), soc_), kBlockAlignment);
  }

 private:
  om::Model& model_;
  const Soc& soc_;
  std::map<std::string_view, uint64_t> offsets_;
};

void make_super_kernel_portable(om::Model& model, const om::Task& task, TilingPlacer& tilings,
                                Diagnostics& diagnostics) {
  model.ops[task.op].form = om::Form::Portable;
  // The loader shows HCCL the tiling of the task's op, which has room for one.
  const om::Op* communicating = nullptr;
  for (const om::Slot& slot : om::assemble_args(model, task).slots) {
    om::Op& member = model.ops[slot.owner];
    if (slot.kind == om::SlotKind::Tiling) tilings.place(member);
    if (slot.token.addr_type != args::AddrType::HiddenInput || !member.tiling) continue;
    if (communicating != nullptr && model.tilings[*communicating->tiling].data != model.tilings[*member.tiling].data) {
      return diagnostics.error(
          "nodes {} and {}: both have a hidden input in `args`, and their `tiling` differs, but before CANN 9.2 a "
          "SuperKernel can show HCCL only one tiling; give them different scopes, or use --cann_version=9.2",
          quote(communicating->name), quote(member.name));
    }
    communicating = &member;
  }
}

}  // namespace

void choose_forms(program::Draft& draft, std::optional<Cann> target, const Soc& soc, Diagnostics& diagnostics) {
  om::Model& model = draft.model;
  if (target && soc.family.mobile) {
    diagnostics.warn("ignoring the CANN version {}: a model for the {} has one form, and CANN does not load it",
                     name_of(*target), soc.name);
    target.reset();
  }
  model.notes->cann_version = target;
  const Cann version = target.value_or(kNewestCann);

  TilingPlacer tilings(model, soc);
  std::map<OpId, std::vector<Declared>> declared;
  for (const program::LaunchId launch : draft.tasks.ids()) {
    for (om::Task& task : draft.tasks[launch]) {
      if (task.foreign() || !task.op) continue;
      if (task.type == TaskType::CustomKernel) {
        std::vector<Declared>& all = declared[task.op];
        const auto at = static_cast<uint32_t>(all.size());
        all.push_back({draft.program.launches[launch], task, model.ops[task.op].launches.at(at), at});
      } else if (task.type == TaskType::SuperKernel && version < om::first_to_take_members(task.kernel->args_format)) {
        make_super_kernel_portable(model, task, tilings, diagnostics);
      }
    }
  }
  for (const auto& [op, launches] : declared) {
    choose_for_launches(model.ops[op], launches, version, soc, diagnostics);
    for (const Declared& one : launches) one.info.call_digest = om::call_digest(*one.task.kernel);
  }
  diagnostics.throw_errors();
}

}  // namespace omc::lower
