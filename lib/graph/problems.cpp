#include "graph/problems.h"

#include "support/text.h"

namespace omc::graph {
namespace {
constexpr size_t kMostPlaced = 100;
}

Problems::Problems(std::string_view file, Diagnostics& diagnostics)
    : file_(printable(file)), diagnostics_(diagnostics) {}

void Problems::add_placed(std::string_view message) {
  ++count_;
  diagnostics_.error("{}", message);
}

// The name of the file is empty if the caller puts it before the messages later.
void Problems::in_file(std::string_view message) {
  add_placed(file_.empty() ? std::string(message) : fmt::format("{}: {}", file_, message));
}

void Problems::in_node(NodeId id, const Node& node, std::string_view message) {
  // Finding a line number takes a pass over the file, so errors that will only be counted go without.
  const std::string place = place_of_node_ && !flooded() ? place_of_node_(id) : file_;
  add_placed(fmt::format("{}: node {}: {}", place, quote(node.name), message));
}

void Problems::mark_incomplete(NodeId id) {
  if (incomplete_.size() <= id.index()) incomplete_.resize(id.index() + 1);
  incomplete_[id] = true;
}

bool Problems::flooded() const { return count_ >= kMostPlaced; }

std::string launch_label(std::string_view name, size_t position) {
  return "launch " + (name.empty() ? std::to_string(position) : quote(name));
}

}  // namespace omc::graph
