#include "replay/saved_tensors.h"

#include <algorithm>
#include <map>

#include "analysis/names.h"
#include "graph/gears.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::replay {
namespace {

struct Source {
  om::OpId op;
  uint32_t port;
};

// By name. Of several ops that give a tensor, such as its producer and a copy, the first counts. A tensor of a gear
// also has the name that it had in the user's model.
using Tensors = std::map<std::string, Source, std::less<>>;

Tensors list_tensors(const Callable& callable) {
  const std::string gear = callable.path.gear ? graph::gear_prefix(*callable.path.gear) : "";
  Tensors tensors;
  for (const om::OpId id : callable.model.ops.ids()) {
    const om::Op& op = callable.model.ops[id];
    for (uint32_t port = 0; port < op.outputs.size(); ++port) {
      if (callable.flow.buffers_of(id, port).empty()) continue;
      const std::string name = analysis::tensor_name(op, port);
      tensors.try_emplace(name, Source{id, port});
      if (name.starts_with(gear)) tensors.try_emplace(name.substr(gear.size()), Source{id, port});
    }
  }
  return tensors;
}

Port port_of(const Callable& callable, const std::string& name, Source source) {
  const om::Output& output = callable.model.ops[source.op].outputs[source.port];
  Port port{name, output.desc.type, output.offset};
  for (const BufferId id : callable.flow.buffers_of(source.op, source.port)) {
    const analysis::Buffer& buffer = callable.flow.buffers[id];
    if (buffer.kind == analysis::BufferKind::Constant) return {name, output.desc.type, output.desc.data_offset, true};
    port.saved_after.insert(port.saved_after.end(), buffer.writers.begin(), buffer.writers.end());
  }
  if (port.saved_after.empty()) port.saved_after.emplace_back();  // it lies in a graph input
  return port;
}

// False if the callable has no such tensor.
bool save(Callable& callable, const Tensors& tensors, std::string_view name) {
  const auto is_named = [&](const Port& port) { return port.name == name; };
  if (std::any_of(callable.outputs.begin(), callable.outputs.end(), is_named)) return true;
  const auto found = tensors.find(name);
  if (found != tensors.end()) callable.outputs.push_back(port_of(callable, found->first, found->second));
  return found != tensors.end();
}

}  // namespace

void add_saved_tensors(const std::vector<std::string>& names, Callables& callables) {
  if (names.empty()) return;
  std::vector<Tensors> tensors;
  for (const auto& callable : callables) tensors.push_back(list_tensors(*callable));
  Diagnostics problems;
  for (const std::string_view text : names) {
    const size_t colon = text.find(':');
    const std::optional<uint64_t> id =
        colon == std::string_view::npos ? std::nullopt : parse_unsigned(text.substr(0, colon));
    const bool has_id = id && *id < callables.size();
    const std::string_view name = has_id ? text.substr(colon + 1) : text;
    // A name may itself look like "0:x"; that reading comes second.
    if (has_id && save(*callables[*id], tensors[*id], name)) continue;
    bool found = false;
    for (size_t at = 0; at < callables.size(); ++at) found |= save(*callables[at], tensors[at], text);
    if (found) continue;
    std::vector<std::string_view> known;
    for (const Tensors& those : has_id ? std::span(tensors).subspan(*id, 1) : std::span(tensors)) {
      for (const auto& entry : those) known.emplace_back(entry.first);
    }
    problems.error("--save={}: {} tensor {}{}", printable(text),
                   has_id ? fmt::format("callable {} has no", *id) : "there is no", quote(name),
                   did_you_mean(name, known));
  }
  problems.throw_errors();
}

void copy_outputs(const Callable& first, Callable& other) {
  other.outputs.clear();
  for (const Port& port : first.outputs) {
    if (port.saved_after.empty()) {
      other.outputs.push_back(port);
    } else if (!save(other, list_tensors(other), port.name)) {
      fail("--save: tensor {} lies inside a branch, so not every launch has it", quote(port.name));
    }
  }
}

}  // namespace omc::replay
