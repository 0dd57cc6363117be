#pragma once

#include <string>

#include "plugin/plugins.h"
#include "replay/callable.h"
#include "support/error.h"

// Which host kernel of which plugin computes a launch.
namespace omc::replay {

// By the kernel's name, else by its entry symbol, else by the op type. Null if there is none.
const plugin::HostKernel* find_host_kernel(const om::Model& model, const analysis::Actor& actor,
                                           const plugin::Plugins& plugins);

// "has 2 kernels with no host implementation: ...", or empty if every kernel has one.
std::string lack_of_host_kernels(const Callable& callable, const plugin::Plugins& plugins);

// Warns of each plugin whose host kernels compute nothing in these callables.
void warn_of_idle_plugins(const std::vector<const Callable*>& callables, const plugin::Plugins& plugins,
                          Diagnostics& diagnostics);

}  // namespace omc::replay
