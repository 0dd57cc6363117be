#include "commands.h"
#include "profile_flag.h"
#include "support/text.h"
#include "target/soc.h"
#include "view/page.h"

namespace omc::app {
namespace {

class View : public Command {
 public:
  About about() const override {
    return {"view", "Write one HTML page with a model's streams, events and memory",
            "omc view model.om --output=model.html"};
  }

  void declare(Flags& flags) override {
    flags.positional("FILE", model_, "an .om or .omc file");
    flags.option("output", "PAGE.html", "the page to write", Flags::store(page_), Flags::Use::Required);
    profile_.declare(flags);
  }

  Exit run(Diagnostics& diagnostics) override {
    om::File file = om::read_om(model_);
    warn_if_assumed(file.models.front().soc_version, diagnostics);
    const std::string shown = printable(model_.native());
    Outputs outputs;
    outputs.protect(model_);
    if (profile_.path) outputs.protect(*profile_.path);
    OutputFile& page = outputs.open(page_);
    const verify::Verdict verdict = verify::verify(file);
    profile_.apply(file, diagnostics);
    view::write_page(file, verdict, page);
    if (!verdict.findings.empty()) {
      diagnostics.warn("{}: verify finds {}; see the page", shown,
                       count_of(verdict.findings.size() + verdict.omitted, "problem"));
    }
    commit(outputs, diagnostics);
    size_t tasks = 0;
    for (const om::Model& model : file.models) tasks += model.tasks.size();
    print(fmt::format("{}: {}{}\n", printable(page_.native()), count_of(tasks, "task"),
                      file.models.size() > 1 ? " in " + count_of(file.models.size(), "model") : ""));
    return Exit::Done;
  }

 private:
  Path model_;
  Path page_;
  ProfileFlag profile_;
};

}  // namespace

std::unique_ptr<Command> view_command() { return std::make_unique<View>(); }

}  // namespace omc::app
