#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "om/args_table.h"
#include "report/listing.h"

// The parts of list_model() that say what a task is given. Only `offset` fields depend on the plan.
namespace omc::report {

class ArgLister {
 public:
  explicit ArgLister(const analysis::Analysis& analysis) : model_(analysis.model), flow_(analysis.flow) {}

  ListedArg list(const om::Slot& slot);
  // The op's inputs, outputs and workspaces, for a task that has no args table.
  std::vector<ListedArg> list_ports(om::OpId op);

 private:
  void locate(const om::Input& input, ListedArg& arg);

  const om::Model& model_;
  const analysis::Dataflow& flow_;
  std::map<std::pair<om::OpId, uint32_t>, std::string> parts_;  // by a concat's op and port
};

// "prefetch", "invalidate", "write_back" or "unknown_<number>".
std::string cache_action(const om::Task& cmo);
// The bytes that each CMO task names, by the task's position. Their tensor is the one last written there.
std::unordered_map<size_t, ListedArg> list_cache_ranges(const analysis::Analysis& analysis);

// Each is empty where there is nothing to digest.
std::string attrs_digest(const om::Op& op);
// `unread_args` are the stored argument bytes that nothing else lists.
std::string payload_digest(const om::Task& task, bool plain, std::string_view unread_args);

}  // namespace omc::report
