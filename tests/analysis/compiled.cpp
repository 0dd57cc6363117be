#include "compiled.h"

#include <algorithm>

#include "driver/load.h"
#include "emit/emit.h"
#include "graph/check.h"
#include "graph/complete.h"
#include "graph/sort.h"
#include "helpers.h"
#include "lower/lower.h"
#include "support/text.h"

namespace omc::test {

graph::Graph described(std::string_view text) {
  const TempDir folder;
  Diagnostics diagnostics;
  return driver::load_graph(folder.write("test.json", text), {}, diagnostics);
}

graph::Graph completed(graph::Graph graph) {
  Diagnostics diagnostics;
  graph::Problems problems("test", diagnostics);
  graph::check(graph, problems);
  return graph::with_defaults(graph::sorted(std::move(graph), "test", diagnostics), soc_named(kDefaultSoc));
}

om::File compiled(graph::Graph graph, const driver::PlanOptions& options) {
  const Soc& soc = soc_named(kDefaultSoc);
  Diagnostics diagnostics;
  program::Draft draft = lower::lower(completed(std::move(graph)), soc, diagnostics);
  const program::Plan plan = driver::plan(draft.program, soc, options);
  om::File file;
  file.models.push_back(emit::emit(std::move(draft), plan, {.launch_us = 2}));
  return file;
}

om::File compiled(const std::vector<std::string>& nodes, std::string_view more_fields) {
  const auto tensor = [](std::string_view name) {
    return fmt::format(R"([{{"name": "{}", "dtype": "uint8", "shape": [1024]}}])", name);
  };
  std::vector<std::string> described;
  std::string_view name;
  for (const std::string& line : nodes) {
    const std::vector<std::string_view> words = split(line, ' ');
    name = words[0];
    std::vector<std::string> inputs;
    for (const std::string_view input : split(words[1], ',')) inputs.push_back(fmt::format("\"{}\"", input));
    const std::string more = words.size() > 2 ? "," + line.substr(name.size() + words[1].size() + 1) : "";
    const bool costs = more.find("launches") == std::string::npos && more.find("\"view\"") == std::string::npos;
    described.push_back(fmt::format(R"({{"name": "{}", "op": "Op", "inputs": [{}], "outputs": {}{}{}}})", name,
                                    join(inputs, ","), tensor(name), costs ? R"(, "cost_us": 10)" : "", more));
  }
  const std::string text =
      fmt::format(R"({{"omc_graph": 1, "name": "test", {} "inputs": {}, "nodes": [{}], "outputs": ["{}"]}})",
                  more_fields, tensor("x"), join(described, ","), name);
  return compiled(test::described(text),
                  {.parallel_streams = 1, .reuse_memory = false, .effort = schedule::Effort::Fast});
}

om::OpId op_named(const om::Model& model, std::string_view name) {
  const auto found =
      std::find_if(model.ops.begin(), model.ops.end(), [&](const om::Op& op) { return op.name == name; });
  if (found == model.ops.end()) fail("no op is named {}", name);
  return om::OpId(found - model.ops.begin());
}

}  // namespace omc::test
