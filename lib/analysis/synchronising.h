#pragma once

#include "analysis/dataflow.h"

// A synchronising kernel is one whose blocks wait for one another, so that none ends until all have a core. Two of them
// deadlock if each gets a part of the cores that it needs. docs/kernel-metadata.md has the rules.
namespace omc::analysis {

// Whether the task may synchronise. omc's ops say so. On another compiler's op every sign of it counts, even a weak one
// such as a mix core type. For an op with declared launches, it is enough that one of them synchronises.
bool waits_for_all_blocks(const om::Model& model, const om::Task& task);

// Whether the file states that this very launch synchronises.
bool surely_waits_for_all_blocks(const om::Model& model, const om::Task& task, uint32_t launch);

// Whether the task takes all its cores at once. The loader passes on no mode for a CUSTOM_KERNEL task.
bool in_batch_mode(const om::Model& model, const om::Task& task);

}  // namespace omc::analysis
