#pragma once

#include <cstdint>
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

// A model that lacks only what planning decides: streams, events and offsets.
struct Draft {
  Program program;
  // No tasks yet. An op's attached_streams hold the indices of pins.
  om::Model model;
  // What each launch puts on its stream, in order. Addresses in them are not final.
  IdVector<LaunchId, std::vector<om::Task>> tasks;
  std::vector<Binding> bindings;
};

}  // namespace omc::program
