#include "verify/binaries.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/synchronising.h"
#include "om/kernel_binary.h"
#include "support/sort_unique.h"
#include "support/text.h"

namespace omc::verify {
namespace {

constexpr size_t kEntriesNamed = 5;

struct Binary {
  const om::StoredKernel* stored = nullptr;
  bool is_read = false;
  std::vector<om::BinaryEntry> entries;
  std::string unreadable;  // why it has no entries
  std::set<std::string> reported;
};

std::string list_entries(const std::vector<om::BinaryEntry>& entries, bool by_key) {
  std::vector<std::string> names;
  for (const om::BinaryEntry& entry : entries) names.push_back(by_key ? std::to_string(entry.key) : quote(entry.name));
  sort_unique(names);
  if (names.size() > kEntriesNamed) {
    names.resize(kEntriesNamed);
    names.emplace_back("...");
  }
  return join(names, ", ");
}

// Empty if the binary suits the task.
std::string fault_of(Binary& binary, const om::Model& model, const om::Task& task, uint32_t launch) {
  try {
    if (!std::exchange(binary.is_read, true)) binary.entries = om::read_entries(binary.stored->binary);
  } catch (const Error& error) {
    binary.unreadable = "is no Ascend kernel: " + error.messages().front();
  }
  if (!binary.unreadable.empty()) return binary.unreadable;

  const om::Op& op = model.ops[task.op];
  const bool by_key = task.type == om::TaskType::AllKernel;
  const uint64_t key = op.tiling ? model.tilings[*op.tiling].key : 0;
  const std::string& symbol = op.declares_launches ? task.kernel->name : op.kernel->symbol;
  const std::string name = om::entry_named(symbol).name;
  const auto entry = std::find_if(binary.entries.begin(), binary.entries.end(), [&](const om::BinaryEntry& other) {
    return by_key ? other.key == key : other.name == name;
  });
  if (entry == binary.entries.end()) {
    return fmt::format("has no entry {}; it has {}", by_key ? fmt::format("for the tiling key {}", key) : quote(symbol),
                       list_entries(binary.entries, by_key));
  }
  if (!entry->synchronises || analysis::surely_waits_for_all_blocks(model, task, launch)) return {};
  return fmt::format("says that {} waits for all its blocks, but the node does not; give it \"synchronises\": true",
                     quote(entry->name));
}

}  // namespace

std::vector<std::string> binary_faults(const om::Model& model) {
  if (model.kernels.empty()) return {};
  std::map<std::string_view, Binary> binaries;
  for (const om::StoredKernel& kernel : model.kernels) binaries[kernel.name].stored = &kernel;
  std::vector<std::string> faults;
  IdVector<om::OpId, uint32_t> launches(model.ops.size());
  for (const om::Task& task : model.tasks) {
    if (!task.kernel || !task.op || task.foreign()) continue;
    const om::Op& op = model.ops[task.op];
    const uint32_t launch = launches[task.op]++;
    if (!op.kernel || om::is_ai_cpu(task.kernel->kernel_type)) continue;
    const auto found = binaries.find(op.declares_launches ? task.kernel->name : op.kernel->name);
    if (found == binaries.end()) continue;
    Binary& binary = found->second;
    const std::string fault = fault_of(binary, model, task, launch);
    if (fault.empty() || !binary.reported.insert(fault).second) continue;
    const std::string& file = binary.stored->file;
    faults.push_back(fmt::format("node {}: the binary {}of kernel {} {}", quote(op.name),
                                 file.empty() ? "" : printable(file) + " ", quote(binary.stored->name), fault));
  }
  return faults;
}

void check_binaries(const om::Model& model, bool required, Diagnostics& diagnostics) {
  for (const std::string& fault : binary_faults(model)) {
    if (required) {
      diagnostics.error("{}", fault);
    } else {
      diagnostics.warn("{}", fault);
    }
  }
  diagnostics.throw_errors();
}

}  // namespace omc::verify
