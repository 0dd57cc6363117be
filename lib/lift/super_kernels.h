#pragma once

#include <map>

#include "graph/graph.h"
#include "om/model.h"

// What the members of one of omc's SuperKernels were before they were fused.
namespace omc::lift {

// For each member, by its op's id, the task that would launch it alone. `fused` is the SuperKernel's task.
std::map<int64_t, om::Task> member_tasks(const om::Model& model, const om::Task& fused);

// Whether a SuperKernel is formed and given its fingerprint anew, or keeps its name and fingerprint whatever becomes
// of the names of its members.
enum class SuperKernels : uint8_t { Formed, Fixed };

// Adds the scope that the SuperKernel's members form, and returns its name. The scope fuses whole again, also where
// the SuperKernel is one piece of a scope that was split.
std::string add_scope(const om::Model& model, om::OpId super_kernel, SuperKernels treatment, graph::Graph& graph);

// What omc read from the member's source; nothing if that had no effect.
std::optional<graph::EarlyStart> early_start_of(const om::MemberInfo& member);

}  // namespace omc::lift
