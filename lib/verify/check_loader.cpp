// What the loader tests before it runs anything, and the limits of the chip.
#include <algorithm>
#include <unordered_set>

#include "analysis/names.h"
#include "om/forms.h"
#include "om/prefetch.h"
#include "om/unlinked.h"
#include "support/error.h"
#include "support/text.h"
#include "target/soc.h"
#include "verify/binaries.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

using om::TaskType;

constexpr size_t kKernelsNamed = 5;

void check_task(const om::Model& model, const Dataflow& flow, TaskId id, Findings& findings) {
  const om::Task& task = model.tasks[id];
  const auto reject = [&](const std::string& why, const std::string& fix) {
    findings.add_about(Check::Loader, model, flow, id, " " + why, fix);
  };
  const auto check_below = [&](std::string_view what, uint32_t value, std::string_view count_name, uint32_t count) {
    if (value < count) return;
    reject(fmt::format("uses {} {}, but {} is {}", what, value, count_name, count),
           fmt::format("raise {}, or renumber the {}", count_name, what));
  };
  check_below("stream", task.stream.index(), "stream_num", model.stream_num);
  if (task.type == TaskType::EventRecord || task.type == TaskType::EventWait) {
    check_below("event", task.event.index(), "event_num", model.event_num);
  } else if (task.type == TaskType::NotifyRecord || task.type == TaskType::NotifyWait) {
    check_below("notify", task.event.index(), "notify_num", model.notify_num);
  }
  if (!is_loadable(task.type)) {
    reject("is of a type that the loader has no handler for", "");
  } else if (role_of(task.type) == Role::Work && is_understood(task.type) && !flow.actor_of[id]) {
    reject("names no op of the graph", "");
  }
}

// Only omc's own files promise to keep the limits; atc may have been given others.
void check_chip(const om::Model& model, Findings& findings) {
  const Soc* soc = model.notes ? find_soc(model.soc_version) : nullptr;
  if (soc == nullptr || soc->family.mobile) return;
  const auto check = [&](std::string_view what, uint64_t count, uint64_t most) {
    if (count <= most) return;
    findings.add_text(Check::Loader, fmt::format("{} is {}, but the {} allows {}", what, count, soc->name, most));
  };
  check("stream_num", model.stream_num, soc->family.streams);
  check("event_num", model.event_num, soc->family.events);
  if (soc->family.runtime_splits) return;
  std::vector<uint64_t> entries(std::min(model.stream_num, soc->family.streams));
  for (const om::Task& task : model.tasks) {
    if (task.stream.index() < entries.size())
      entries[task.stream.index()] += om::queue_entries(om::stored_type(model, task));
  }
  for (size_t stream = 0; stream < entries.size(); ++stream) {
    check(fmt::format("the number of queue entries on stream {}", stream), entries[stream], soc->family.queue_entries);
  }
}

bool is_known_magic(std::string_view magic) {
  return magic == "RT_DEV_BINARY_MAGIC_ELF" || magic == "RT_DEV_BINARY_MAGIC_ELF_AICUBE" ||
         magic == "RT_DEV_BINARY_MAGIC_ELF_AIVEC";
}

bool runs_on_ai_core(const om::Model& model, const om::Task& task) {
  return task.kernel && task.op &&
         (om::stored_type(model, task) != TaskType::Kernel || task.kernel->kernel_type == om::KernelType::AiCore);
}

}  // namespace

void check_ids(const om::Model& model, const Dataflow& flow, Findings& findings) {
  for (const std::string& defect : model.defects) findings.add_text(Check::Loader, printable(defect));
  // A model that was compiled just now has not been through the reader.
  for (const std::string& fault : om::list_faults(model)) {
    if (std::ranges::count(model.defects, fault) == 0) findings.add_text(Check::Loader, fault);
  }
  if (model.zero_copy_size > model.memory_size) {
    findings.add_text(Check::Loader, fmt::format("zero_copy_memory_size is {}, more than the memory_size of {}",
                                                 model.zero_copy_size, model.memory_size));
  }
  check_chip(model, findings);
  for (const TaskId task : model.tasks.ids()) check_task(model, flow, task, findings);
}

// Where activations end is for check_memory(); the loader does not look.
void check_offsets(const om::Model& model, Findings& findings) {
  for (const om::Op& op : model.ops) {
    const auto check_weight = [&](std::string_view what, size_t port, uint64_t offset, const om::TensorDesc& desc) {
      const ByteRange bytes = ByteRange::at(offset, data_bytes(desc));
      if (bytes.empty() || bytes.end <= model.weight_size) return;
      findings.add(Check::Loader, [&] {
        return Finding{.message = fmt::format("op {}: {} {} is a constant at {}, but weight_size is {}", quote(op.name),
                                              what, port, to_string(bytes), model.weight_size),
                       .bytes = bytes};
      });
    };
    if (op.type == om::op_type::kConst && !op.outputs.empty()) {
      check_weight("output", 0, op.outputs[0].desc.data_offset, op.outputs[0].desc);
    }
    for (size_t at = 0; at < op.inputs.size(); ++at) {
      const om::Input& input = op.inputs[at];
      if (input.is_const && input.source && model.ops[input.source].kind() != om::OpKind::ExternalConstant) {
        check_weight("input", at, input.offset, input.desc);
      }
    }
  }
}

void check_kernels(const om::Model& model, const Dataflow& flow, VerifyOptions options, Findings& findings) {
  const std::vector<std::string> none;
  const std::vector<std::string>& unlinked = model.notes ? model.notes->unlinked_kernels : none;
  std::unordered_set<std::string_view> known(unlinked.begin(), unlinked.end());
  for (const om::StoredKernel& kernel : model.kernels) known.insert(kernel.name);
  for (const TaskId id : model.tasks.ids()) {
    om::prefetch_op(model, id);
    const om::Task& task = model.tasks[id];
    if (!runs_on_ai_core(model, task)) continue;
    const om::Op& op = model.ops[task.op];
    const auto reject = [&](const std::string& why) { findings.add_about(Check::Kernels, model, flow, id, why); };
    const bool declared = om::stored_type(model, task) == TaskType::CustomKernel;
    const om::SharedKernel& binary = om::binary_of(model, task);
    const std::string& name = declared ? task.kernel->name : binary ? binary->name : op.name;
    // A kernel that is unlinked is listed under its own name, which need not be that of its entry.
    const bool marked = !unlinked.empty() && (declared || (binary && binary->bin_id.empty()));
    if (!known.contains(name) && !marked && (declared || !known.contains(op.name))) {
      reject(fmt::format(" needs the binary {}, which is not in the kernel store", quote(name)));
    }
    const std::string_view magic = binary ? std::string_view(binary->magic) : "";
    if (!is_known_magic(magic) && !(declared && magic.empty())) {
      reject(fmt::format(" has the tvm_magic {}, which the loader does not take", quote(magic)));
    }
  }
  if (options.require_kernels) {
    for (const std::string& fault : binary_faults(model)) findings.add_text(Check::Kernels, fault);
  }
  if (unlinked.empty() || !(options.require_kernels || options.notes)) return;
  const std::string text =
      fmt::format("{} ({}): the file can be inspected, but not run on a device",
                  om::unlinked_count_text(model, om::count_unlinked(model)), list_names(unlinked, kKernelsNamed));
  if (options.require_kernels) {
    findings.add_text(Check::Kernels, text,
                      "give each a binary under `kernels` or with --kernel_library, and compile again");
  } else {
    findings.verdict.notes.push_back(text);
  }
}

}  // namespace omc::verify
