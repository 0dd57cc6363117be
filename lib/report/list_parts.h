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
  explicit ArgLister(const analysis::Analysis& analysis);

  ListedArg list(const om::Slot& slot);
  // The op's inputs, outputs and workspaces, for a task that has no args table.
  std::vector<ListedArg> list_ports(om::OpId op);
  // Once all tasks are listed, adds the ports that none of them has named.
  void add_other_ports(std::vector<ListedTask>& tasks);
  // Says which of the model's outputs are views.
  void locate_outputs(std::vector<ListedTensor>& outputs);

 private:
  // Calls `visit` with a slot for each of the op's inputs, outputs and workspaces.
  template <typename Visit>
  void for_each_port(om::OpId op, const Visit& visit) const;
  // A position in `listed_`.
  size_t port_number(const om::Slot& slot) const;
  void locate(const om::Input& input, ListedArg& arg);
  void locate_alias(om::OpId op, uint32_t port, ListedArg& arg) const;

  const om::Model& model_;
  const analysis::Dataflow& flow_;
  std::map<std::pair<om::OpId, uint32_t>, std::string> parts_;  // by a concat's op and port
  IdVector<om::OpId, size_t> first_port_;
  std::vector<bool> listed_;  // for each port of each op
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
