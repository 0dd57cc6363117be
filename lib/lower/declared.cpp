#include "lower/declared.h"

#include <algorithm>
#include <map>

#include "graph/problems.h"
#include "lower/arguments.h"
#include "support/limits.h"
#include "support/sort_unique.h"
#include "support/text.h"

namespace omc::lower {
namespace {

// Advice on launches, in the words of whoever declared them.
struct Advice {
  std::string_view order;      // how to order two launches
  std::string_view read_only;  // how to say that a launch only reads a buffer
  std::string_view rejoin;     // how a launch on the main stream waits for another

  static Advice on(const graph::Node& node) {
    if (node.launches_from_plugin) {
      return {"give the later one the token of the earlier", "mark it ReadOnly where it is only read",
              "must be given its token"};
    }
    return {"order the two with `after`", "list it under `reads` where it is only read", "must name it in `after`"};
  }
};

bool contains(const std::vector<uint32_t>& list, uint32_t item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

std::string label_of(const graph::Node& node, uint32_t launch) {
  return graph::launch_label(node.launches[launch].name, launch);
}

void check_size(const graph::Node& node, const Soc& soc) {
  if (node.attached_streams.size() >= soc.family.streams) {
    fail("it asks for {}, but the {} has {} in all", count_of(node.attached_streams.size(), "attached stream"),
         soc.name, count_of(soc.family.streams, "stream"));
  }
  if (node.launches.size() * (node.attached_streams.size() + 1) > limits::kClockEntries) {
    fail("{} launches times {} streams are beyond the limit of {}; split the node", node.launches.size(),
         node.attached_streams.size() + 1, limits::kClockEntries);
  }
}

PlannedLaunch read_accesses(const Arguments& descs, const std::vector<uint32_t>& connected) {
  PlannedLaunch launch{.args_format = args::print(descs)};
  for (const args::ArgDesc& desc : descs) {
    if (desc.addr_type == args::AddrType::InputInstance) launch.inputs.push_back(connected[desc.ir_idx]);
    if (desc.addr_type == args::AddrType::OutputInstance) launch.outputs.push_back(desc.ir_idx);
    if (desc.addr_type == args::AddrType::Workspace) launch.workspaces.push_back(desc.ir_idx);
  }
  for (std::vector<uint32_t>* list : {&launch.inputs, &launch.outputs, &launch.workspaces}) sort_unique(*list);
  return launch;
}

LaunchPlan read_launches(const graph::Node& node) {
  std::vector<uint32_t> connected;
  for (uint32_t at = 0; at < node.inputs.size(); ++at) {
    if (node.inputs[at]) connected.push_back(at);
  }
  std::map<std::string_view, uint32_t> stream_of_key;
  for (const std::string& key : node.attached_streams) stream_of_key.emplace(key, stream_of_key.size() + 1);

  // A launch names tensors by instance and never by port, so one port can stand for all. Parsing walks the ports.
  const auto port_of = [](size_t tensors) { return args::Port{args::PortKind::Dynamic, std::vector(tensors, -1)}; };
  const args::Signature ports{{port_of(connected.size())}, {port_of(node.outputs.size())}};
  LaunchPlan plan{.order = LaunchOrder(stream_of_key.size() + 1)};
  Diagnostics faults;
  for (uint32_t at = 0; at < node.launches.size(); ++at) {
    const graph::DeclaredLaunch& declared = node.launches[at];
    try {
      plan.launches.push_back(read_accesses(launch_arguments(node, ports, declared.call), connected));
    } catch (const Error& error) {
      faults.add(error.within(label_of(node, at)));
      plan.launches.emplace_back();
    }
    const uint32_t stream = declared.attached_stream ? stream_of_key.at(*declared.attached_stream) : 0;
    plan.launches[at].after = plan.order.add(stream, declared.after);
  }
  faults.throw_errors();
  return plan;
}

struct Access {
  uint32_t launch;
  bool writes;
};

// Who touches each output and then each workspace, in declared order. Reading an input that an alias overwrites is
// reading that output. Without `storage`, omc knows that only of the input that the alias names.
std::vector<std::vector<Access>> list_accesses(const graph::Node& node, const LaunchPlan& plan,
                                               const Storage* storage) {
  std::vector<std::vector<Access>> accesses(node.outputs.size() + node.workspaces.size());
  for (uint32_t at = 0; at < plan.launches.size(); ++at) {
    const PlannedLaunch& launch = plan.launches[at];
    for (const uint32_t output : launch.outputs) {
      accesses[output].push_back({at, !contains(node.launches[at].read_only_outputs, output)});
    }
    for (const uint32_t slot : launch.workspaces) {
      accesses[node.outputs.size() + slot].push_back({at, !contains(node.launches[at].read_only_workspaces, slot)});
    }
    for (const graph::PortPair& pair : node.alias) {
      const auto overwritten = [&](uint32_t input) {
        if (storage == nullptr) return input == pair.input;
        return storage->places[node.inputs[input]].overlaps(storage->places[node.outputs[pair.output]]);
      };
      if (!contains(launch.outputs, pair.output) &&
          std::any_of(launch.inputs.begin(), launch.inputs.end(), overwritten)) {
        accesses[pair.output].push_back({at, false});
      }
    }
  }
  return accesses;
}

// A stream runs its launches in order, so only the last reader and the last writer on each need comparing.
void check_races(const graph::Node& node, const LaunchOrder& order, const std::vector<Access>& accesses,
                 const std::string& what, Diagnostics& diagnostics) {
  std::vector<std::optional<uint32_t>> last_writer(order.streams());
  std::vector<std::optional<uint32_t>> last_reader(order.streams());
  const Advice advice = Advice::on(node);
  bool warned = false;
  for (const auto [launch, writes] : accesses) {
    const auto unordered = [&order, later = launch](const std::vector<std::optional<uint32_t>>& lasts) {
      const auto found = std::find_if(lasts.begin(), lasts.end(), [&](std::optional<uint32_t> earlier) {
        return earlier && !order.before(*earlier, later);
      });
      return found == lasts.end() ? std::nullopt : *found;
    };
    if (const std::optional<uint32_t> other = unordered(writes ? last_reader : last_writer)) {
      fail("{} reads {} while {} may be writing it; {}", label_of(node, writes ? *other : launch), what,
           label_of(node, writes ? launch : *other), advice.order);
    }
    if (const std::optional<uint32_t> other = unordered(last_writer); other && !warned) {
      diagnostics.warn("node {}: {} and {} may write {} at the same time; unless they write different parts, {}, or {}",
                       quote(node.name), label_of(node, *other), label_of(node, launch), what, advice.order,
                       advice.read_only);
      warned = true;
    }
    (writes ? last_writer : last_reader)[order.stream_of(launch)] = launch;
  }
}

void check_accesses(const graph::Node& node, const LaunchOrder& order, const std::vector<std::vector<Access>>& accesses,
                    Diagnostics& diagnostics) {
  Diagnostics faults;
  for (size_t at = 0; at < accesses.size(); ++at) {
    const bool is_output = at < node.outputs.size();
    std::string what = is_output ? fmt::format("output {}", at) : fmt::format("workspace {}", at - node.outputs.size());
    for (const graph::PortPair& pair : node.alias) {
      if (pair.output == at) what += fmt::format(" (an alias of input {})", pair.input);
    }
    if (is_output && std::none_of(accesses[at].begin(), accesses[at].end(), [](Access use) { return use.writes; })) {
      faults.error(
          "no launch writes {}; {}", what,
          node.launches_from_plugin
              ? fmt::format("pass Output({}) to one, without ReadOnly", at)
              : fmt::format("put {{o_instance{}*}} in the args of one that does not list it under `reads`", at));
    }
    try {
      check_races(node, order, accesses[at], what, diagnostics);
    } catch (const Error& error) {
      faults.add(error);
    }
  }
  faults.throw_errors();
}

void warn_of_idle_reads(const graph::Node& node, const LaunchPlan& plan, Diagnostics& diagnostics) {
  for (uint32_t at = 0; at < plan.launches.size(); ++at) {
    const auto check = [&](std::string_view kind, const auto& listed, const std::vector<uint32_t>& named) {
      for (const uint32_t index : listed) {
        if (std::binary_search(named.begin(), named.end(), index)) continue;
        diagnostics.warn("node {}: {} lists {}{} under `reads`, but its args do not name it", quote(node.name),
                         label_of(node, at), kind, index);
      }
    };
    check("o", node.launches[at].read_only_outputs, plan.launches[at].outputs);
    check("ws", node.launches[at].read_only_workspaces, plan.launches[at].workspaces);
  }
}

void warn_of_loose_ends(const graph::Node& node, const LaunchOrder& order, Diagnostics& diagnostics) {
  for (uint32_t stream = 1; stream < order.streams(); ++stream) {
    const std::optional<uint32_t> last = order.last_on(stream);
    if (!last || order.before(*last, *order.last_on(0))) continue;
    diagnostics.warn(
        "node {}: {} on attached stream {} never rejoins the main stream; the run still ends after it, "
        "but a main-stream launch that needs its work {}",
        quote(node.name), label_of(node, *last), quote(*node.launches[*last].attached_stream), Advice::on(node).rejoin);
  }
}

}  // namespace

LaunchPlan plan_launches(const graph::Node& node, const Storage& storage, const Soc& soc, Diagnostics& diagnostics) {
  check_size(node, soc);
  LaunchPlan plan = read_launches(node);
  const std::vector<std::vector<Access>> accesses = list_accesses(node, plan, &storage);
  check_accesses(node, plan.order, accesses, diagnostics);
  for (size_t output = 0; output < node.outputs.size(); ++output) {
    std::vector<uint32_t>& users = plan.output_users.emplace_back();
    for (const Access access : accesses[output]) users.push_back(access.launch);
  }
  warn_of_idle_reads(node, plan, diagnostics);
  warn_of_loose_ends(node, plan.order, diagnostics);
  return plan;
}

void check_plugin_launches(const graph::Node& node, const Soc& soc) {
  check_size(node, soc);
  const LaunchPlan plan = read_launches(node);
  Diagnostics later;  // plan_launches() gives the warnings
  check_accesses(node, plan.order, list_accesses(node, plan, nullptr), later);
}

}  // namespace omc::lower
