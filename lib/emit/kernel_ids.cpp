// A process registers one binary for each id, with the magic of the first op that has that id. CANN 8.5 also finds the
// function by the id alone. So two uses of one binary need different ids if they differ in magic or in entry symbol.
// A binary whose entry is picked by tiling key is registered whole, so there the entry does not count.
#include "emit/kernel_ids.h"

#include <map>
#include <string>

#include "om/prefetch.h"
#include "support/digest.h"
#include "support/error.h"

namespace omc::emit {
namespace {

om::KernelRef with_id(om::KernelRef binary, bool keyed) {
  constexpr size_t kDigitsOfUse = 16;
  binary.keyed = keyed;
  if (binary.bin_id.empty()) return binary;
  const std::string digest = binary.bin_id.substr(0, binary.bin_id.find('_'));
  const std::string use = keyed ? binary.magic : fmt::format("{} {}", binary.magic, binary.symbol);
  binary.bin_id = fmt::format("{}_{}", digest, sha256(use).substr(0, kDigitsOfUse));
  return binary;
}

}  // namespace

void set_kernel_ids(om::Model& model) {
  std::map<std::pair<om::SharedKernel, bool>, om::SharedKernel> completed;
  for (const om::TaskId id : model.tasks.ids()) {
    om::prefetch_op(model, id);
    om::Task& task = model.tasks[id];
    if (model.foreign() || !task.kernel || !task.op) continue;
    om::SharedKernel& binary = task.kernel->binary ? task.kernel->binary : model.ops[task.op].kernel;
    if (!binary) continue;
    const bool keyed = task.type == om::TaskType::AllKernel;
    om::SharedKernel& result = completed[{binary, keyed}];
    if (!result) result = om::share(with_id(*binary, keyed));
    binary = result;
  }
}

}  // namespace omc::emit
