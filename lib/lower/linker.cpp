#include "lower/linker.h"

#include "graph/complete.h"
#include "support/digest.h"
#include "support/text.h"

namespace omc::lower {
namespace {

std::string_view magic_for(Core core, const Soc& soc) {
  if (soc.vector_cores > 0 && core == Core::Aic) return graph::kMagicCube;
  if (soc.vector_cores > 0 && core == Core::Aiv) return graph::kMagicVector;
  return graph::kMagicAny;
}

}  // namespace

om::KernelRef Linker::describe(const std::string& kernel, Core core) const {
  om::KernelRef ref{.name = kernel, .symbol = kernel, .magic = std::string(magic_for(core, soc_))};
  const graph::Kernel& entry = graph_.kernel(kernel);
  if (!entry.symbol.empty()) ref.symbol = entry.symbol;
  if (!entry.magic.empty()) ref.magic = entry.magic;
  if (entry.first_entry != ref.symbol) ref.first_entry = entry.first_entry;
  ref.max_tiling = entry.max_tiling;
  return ref;
}

om::KernelRef Linker::link(const std::string& kernel, Core core) { return store(describe(kernel, core), kernel, core); }

om::KernelRef Linker::link_by_symbol(const graph::KernelCall& call) {
  om::KernelRef ref = describe(call.kernel, *call.core);
  ref.name = ref.symbol;
  ref.first_entry.clear();  // a declared launch takes no key
  if (call.tiling.empty()) ref.max_tiling = 0;
  return store(std::move(ref), call.kernel, *call.core);
}

om::SharedKernel Linker::link_shared(const std::string& kernel, Core core, bool overflow_slot) {
  const auto key = std::tie(core, overflow_slot, kernel);
  if (const auto found = shared_.find(key); found != shared_.end()) return found->second;
  om::KernelRef ref = link(kernel, core);
  ref.overflow_slot = overflow_slot;
  return shared_[key] = om::share(std::move(ref));
}

om::KernelRef Linker::link_foreign(const std::string& kernel, Core core) {
  om::KernelRef ref = describe(kernel, core);
  const auto known = store_.find(kernel);
  const std::string digest = known != store_.end() ? known->second.digest : record_for(kernel).digest;
  if (digest.empty()) fail("its kernel {} has no binary", quote(kernel));
  ref.name = foreign_records_.try_emplace(digest, kernel).first->second;
  const std::string first_user = ref.name;
  return store(std::move(ref), first_user, core);
}

om::KernelRef Linker::store(om::KernelRef ref, const std::string& kernel, Core core) {
  if (core == Core::AiCpu) {
    if (unlinked_.insert(kernel).second && graph_.kernel(kernel).binary) {
      diagnostics_.warn(
          "kernel {} has a binary but stays unlinked where it runs on aicpu: the loader takes AI CPU "
          "kernels from a device library; if the device has this operator, drop the binary and set 'builtin'",
          quote(kernel));
    }
    return ref;
  }
  auto found = store_.find(ref.name);
  if (found == store_.end()) {
    found = store_.emplace(ref.name, record_for(kernel)).first;
  } else if (found->second.kernel != kernel && found->second.digest != record_for(kernel).digest) {
    fail(
        "kernels {} and {} differ, but the loader would look for both under the name {}; give one another entry symbol",
        quote(found->second.kernel), quote(kernel), quote(ref.name));
  }
  ref.bin_id = found->second.digest;
  return ref;
}

Linker::Record Linker::record_for(const std::string& kernel) {
  const graph::Kernel& entry = graph_.kernel(kernel);
  if (!entry.binary) {
    unlinked_.insert(kernel);
    return {.kernel = kernel};
  }
  const Blob& binary = *entry.binary;
  if (binary.empty()) fail("the binary of kernel {} is empty", quote(kernel));
  return {kernel, binary, sha256(binary), entry.file};
}

std::optional<uint32_t> Linker::add_tiling(const graph::Node& node) {
  const graph::KernelCall& call = node.call;
  if (call.tiling.empty() && !call.tiling_key) return std::nullopt;
  om::Tiling tiling{call.tiling, call.tiling_key.value_or(0), *call.block_dim, node.workspaces,
                    call.traits.local_memory};
  return add_tiling(std::move(tiling));
}

uint32_t Linker::add_tiling(om::Tiling tiling) {
  return tilings_.try_emplace(std::move(tiling), tilings_.size()).first->second;
}

void Linker::finish(om::Model& model) const {
  for (const auto& [name, record] : store_) {
    if (record.binary) model.kernels.push_back({name, *record.binary, record.file.native()});
  }
  model.tilings.resize(tilings_.size());
  for (const auto& [tiling, position] : tilings_) model.tilings[position] = tiling;
  model.notes = om::CompileNotes{.unlinked_kernels = {unlinked_.begin(), unlinked_.end()}};
}

}  // namespace omc::lower
