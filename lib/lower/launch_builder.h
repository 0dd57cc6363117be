#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "lower/precedence.h"
#include "lower/storage.h"
#include "program/draft.h"
#include "timing/machine.h"

namespace omc::lower {

// The steps of a launch during which it touches a buffer.
struct Steps {
  uint32_t first = 0;
  uint32_t last = 0;
};

// Appends launches to a draft's program, with their dependencies and their uses of buffers. Nodes must be added after
// their predecessors. The calls that name no launch apply to the newest one.
class LaunchBuilder {
 public:
  LaunchBuilder(const graph::Graph& graph, const Storage& storage, const Precedence& precedence, const Soc& soc,
                program::Draft& draft);

  // `task` names its op, which gets `info` as its next note.
  program::LaunchId add(om::Task task, om::LaunchInfo info);
  // A launch that puts several tasks on its stream. No op gets a note.
  program::LaunchId add_tasks(std::vector<om::Task> tasks, const om::LaunchInfo& info);
  program::Launch& newest() { return draft_.program.launches.back(); }
  // Each branch has pins of its own. This says which one the next launches run in.
  void enter(graph::BranchId branch) { branch_ = branch; }
  program::PinId pin(om::StreamRole role, const std::string& name);
  // None for an empty label.
  program::PinId pin_of_label(const std::string& label);

  void follow(program::LaunchId earlier, om::Reason reason);
  void follow_node(graph::NodeId earlier, om::Reason reason);
  // Follows the nodes that this one's `after` names.
  void follow_after(graph::NodeId node);
  // Waits until a tensor may be read, without using its bytes.
  void follow_writers(graph::TensorId tensor);
  void read(graph::TensorId tensor, Steps steps = {});
  void write(graph::TensorId tensor, Steps steps = {});
  // Follows the other readers of what the node's aliases overwrite.
  void follow_readers(graph::NodeId node);
  // The choices in one branch run one after the other, on one stream. So `verify` can judge each alone, without trying
  // every combination of their branches. The newest launch is the first of a choice in `branch`.
  void follow_previous_choice(graph::BranchId branch);
  void use(program::BufferId buffer, Steps steps = {});
  // Passes the node's permission on to the planner, where that is safe. The newest launch must come before every other
  // use of the output.
  void offer_in_place(const graph::Node& node, graph::PortPair pair);

  // Say whom later nodes must follow: to run after `node`, and to read `tensor`.
  void set_ends(graph::NodeId node, std::span<const program::LaunchId> launches);
  void set_writers(graph::TensorId tensor, std::span<const program::LaunchId> launches);
  // The same, for a node that the newest launch runs in full.
  void finish_whole(graph::NodeId node);
  // A view has no launch: its readers follow the writers of its bytes, and the view's `after`.
  void add_view(graph::NodeId node);
  // Another compiler's op without a task may also join its inputs, so its readers follow the writers of them all.
  void pass_on_writers(graph::NodeId node);

  size_t dependency_count() const { return lists_.size() + followed_; }

 private:
  // A run of `lists_`. Views share the runs of their inputs, so a chain of them costs nothing.
  struct List {
    uint32_t first = 0;
    uint32_t size = 0;
  };

  program::LaunchId current() const { return program::LaunchId(draft_.program.launches.size() - 1); }
  List keep(std::span<const program::LaunchId> launches);
  std::span<const program::LaunchId> items(List list) const { return std::span(lists_).subspan(list.first, list.size); }
  void follow_all(List list, om::Reason reason);
  // Whom "after this node" means: its last launches or, for a view, whom its readers follow.
  std::array<List, 2> ends_of(graph::NodeId node) const;
  bool may_overwrite(const graph::Node& node, graph::PortPair pair) const;

  const graph::Graph& graph_;
  const Storage& storage_;
  const Precedence& precedence_;
  timing::Machine machine_;
  program::Draft& draft_;
  std::vector<program::LaunchId> lists_;
  IdVector<graph::NodeId, List> ends_;
  IdVector<graph::TensorId, List> writers_;                       // by origin
  IdVector<graph::TensorId, List> gates_;                         // the `after` of every view on the way to it
  IdVector<program::LaunchId, program::LaunchId> last_follower_;  // keeps a dependency from being listed twice
  size_t followed_ = 0;
  graph::BranchId branch_;
  std::map<std::tuple<graph::BranchId, om::StreamRole, std::string>, program::PinId> pins_;
  std::map<graph::BranchId, program::LaunchId> last_choice_;
};

}  // namespace omc::lower
