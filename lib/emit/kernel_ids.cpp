// A process registers one binary for each id, with the magic of the first op that has that id. CANN 8.5 also finds the
// function by the id alone. So two uses of one binary need different ids if they differ in magic or in entry symbol.
// A binary whose entry is picked by tiling key is registered whole, so there the entry does not count.
#include "emit/kernel_ids.h"

#include <string>

#include "support/digest.h"
#include "support/error.h"

namespace omc::emit {

void set_kernel_ids(om::Model& model) {
  constexpr size_t kDigitsOfUse = 16;
  for (om::Task& task : model.tasks) {
    if (model.foreign() || !task.kernel || !task.op) continue;
    std::optional<om::KernelRef>& binary = task.kernel->binary ? task.kernel->binary : model.ops[task.op].kernel;
    if (!binary) continue;
    binary->keyed = task.type == om::TaskType::AllKernel;
    if (binary->bin_id.empty()) continue;
    const std::string digest = binary->bin_id.substr(0, binary->bin_id.find('_'));
    const std::string use = binary->keyed ? binary->magic : fmt::format("{} {}", binary->magic, binary->symbol);
    binary->bin_id = fmt::format("{}_{}", digest, sha256(use).substr(0, kDigitsOfUse));
  }
}

}  // namespace omc::emit
