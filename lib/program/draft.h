#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "om/model.h"
#include "program/program.h"

namespace omc::program {

enum class PortKind : uint8_t { Input, Output, Workspace };

// In a draft, this port's offset counts from the start of `buffer`.
struct Binding {
  om::OpId op;
  PortKind kind = PortKind::Input;
  uint32_t index = 0;
  BufferId buffer;
};

// In a draft, this address in a cache task or an L2 table lacks the offset of `buffer`. With no buffer it lies in the
// weights, and lacks the size of the memory, after which those start.
struct HeldAddress {
  LaunchId launch;
  uint32_t task = 0;   // among the launch's
  uint32_t range = 0;  // a position in om::held_ranges() of that task
  BufferId buffer;
};

// An op asks for this attached stream.
struct Attachment {
  om::OpId op;
  PinId pin;
};

// The launches of a node that runs one of its branches. A *steering launch* holds the switches, labels and jumps that
// stand before, between or after the branches, and the launches of each branch lie between two of those. In the draft's
// Program the branches depend on one another as if all ran in turn. program/regions.h takes them apart for planning.
struct Choice {
  struct Branch {
    std::string title;  // for messages
    LaunchId entry;     // the steering launch before it
    om::OpId starter;   // its StreamActive op, which has no tasks yet
  };

  std::vector<Branch> branches;
  LaunchId end;

  LaunchId launch_after(size_t branch) const { return branch + 1 < branches.size() ? branches[branch + 1].entry : end; }
};

// A model that lacks only what planning decides: streams, events and offsets.
struct Draft {
  Program program;
  om::Model model;  // without tasks and attached streams
  // What each launch puts on its stream, in order. Addresses in them are not final.
  IdVector<LaunchId, std::vector<om::Task>> tasks;
  std::vector<Binding> bindings;
  std::vector<Attachment> attachments;
  std::vector<Choice> choices;  // in the order of their first launches

  // These concern only a model that another compiler made.
  std::vector<HeldAddress> held_addresses;
  bool needs_fusion_marks = false;
  bool keeps_layout = false;  // its one buffer is the model's memory as it is, with the zero-copy region
};

}  // namespace omc::program
