#include "replay/host_kernels.h"

#include <set>

#include "om/args_table.h"
#include "report/task_graph.h"
#include "support/sort_unique.h"
#include "support/text.h"

namespace omc::replay {
namespace {

using analysis::Actor;

bool is_kernel(const Callable& callable, const Actor& actor) {
  const om::Task& task = callable.model.tasks[actor.task];
  return actor.is_member ||
         (!task.copy && !analysis::is_control(task.type) && callable.flow.members_of(actor.task).empty());
}

const plugin::HostKernel* find_in(const plugin::Plugins::Table<plugin::HostKernel>& table, std::string_view name) {
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace

const plugin::HostKernel* find_host_kernel(const om::Model& model, const Actor& actor, const plugin::Plugins& plugins) {
  if (!om::has_args_table(model.tasks[actor.task])) return nullptr;
  const om::Op& op = model.ops[actor.op];
  const plugin::HostKernel* kernel = find_in(plugins.host_kernels(), report::kernel_name(model, actor));
  if (kernel == nullptr && op.kernel) kernel = find_in(plugins.host_kernels(), op.kernel->symbol);
  return kernel != nullptr ? kernel : find_in(plugins.host_ops(), op.type);
}

std::string lack_of_host_kernels(const Callable& callable, const plugin::Plugins& plugins) {
  std::vector<std::string> missing;
  std::set<const plugin::HostKernel*> used;
  for (const Actor& actor : callable.flow.actors) {
    if (!is_kernel(callable, actor)) continue;
    const plugin::HostKernel* kernel = find_host_kernel(callable.model, actor, plugins);
    used.insert(kernel);
    if (kernel == nullptr) missing.push_back(report::kernel_name(callable.model, actor));
  }
  if (missing.empty()) return {};
  sort_unique(missing);
  const std::string text = fmt::format("has {} with no host implementation: {}; supply them with --op_plugin",
                                       count_of(missing.size(), "kernel"), list_names(missing));
  const std::vector<std::string_view> wanted(missing.begin(), missing.end());
  for (const auto* table : {&plugins.host_kernels(), &plugins.host_ops()}) {
    for (const auto& [name, kernel] : *table) {
      const std::string hint = used.contains(&kernel) ? "" : did_you_mean(name, wanted);
      if (!hint.empty())
        return fmt::format("{}. The plugin {} registers {}{}", text, quote(kernel.plugin.native()), quote(name), hint);
    }
  }
  return text;
}

void warn_of_idle_plugins(const std::vector<const Callable*>& callables, const plugin::Plugins& plugins,
                          Diagnostics& diagnostics) {
  std::set<Path> idle(plugins.paths().begin(), plugins.paths().end());
  for (const Callable* callable : callables) {
    for (const Actor& actor : callable->flow.actors) {
      if (idle.empty()) return;
      const plugin::HostKernel* kernel =
          is_kernel(*callable, actor) ? find_host_kernel(callable->model, actor, plugins) : nullptr;
      if (kernel != nullptr) idle.erase(kernel->plugin);
    }
  }
  for (const Path& path : idle) {
    diagnostics.warn("the plugin {} serves no node: none of the kernels is computed by it", quote(path.native()));
  }
}

}  // namespace omc::replay
