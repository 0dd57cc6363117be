#include "description/export.h"

#include "commands.h"
#include "graph/opaque.h"
#include "load_flags.h"
#include "support/text.h"

namespace omc::app {
namespace {

class Export : public Command {
 public:
  About about() const override {
    return {"export", "Write a model as an editable description, with its weights and kernels",
            "omc export model.onnx --output=model"};
  }

  void declare(Flags& flags) override {
    flags.positional("MODEL", model_, "a description, an ONNX model or an .om");
    flags.option("output", "DIR", "folder for graph.json", Flags::store(folder_), Flags::Use::Required);
    declare_load_flags(flags, options_);
  }

  Exit run(Diagnostics& diagnostics) override {
    options_.for_export = true;
    const graph::Graph graph = driver::load_graph(model_, options_, diagnostics);
    if (graph.opaque) {
      fail("{}: a description cannot say {}; `omc compile` re-plans such a file as it is, and `omc dump` lists it",
           printable(model_.native()), graph.opaque->additions);
    }
    Outputs outputs;
    // Only the model may be replaced, when it is the folder's graph.json.
    for (const Path& input : graph.files_read) {
      if (input != model_) outputs.protect(input);
    }
    const Path description = description::export_graph(graph, folder_, outputs);
    commit(outputs, diagnostics);
    print(fmt::format("{}: {} and {} for the {}\n", printable(description.native()),
                      count_of(graph.nodes.size(), "node"), count_of(graph.constants.size(), "constant"),
                      graph.soc_version));
    return Exit::Done;
  }

 private:
  Path model_;
  Path folder_;
  driver::LoadOptions options_;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<Export>(); }

}  // namespace omc::app
