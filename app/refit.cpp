#include "refit/refit.h"

#include "commands.h"
#include "driver/compile.h"

namespace omc::app {
namespace {

class Refit : public Command {
 public:
  About about() const override {
    return {"refit", "Put retrained weights into an .om that atc built",
            "omc refit model.om --from=old.onnx --to=new.onnx --output=retrained"};
  }

  void declare(Flags& flags) override {
    flags.positional("MODEL", options_.model, "An .om that atc built");
    flags.option("from", "OLD.onnx", "The model that atc compiled", Flags::store(options_.from), Flags::Use::Required);
    flags.option("to", "NEW.onnx", "The same graph with other weights", Flags::store(options_.to),
                 Flags::Use::Required);
    flags.option("output", "OUT", "Writes OUT.om", Flags::store(options_.output), Flags::Use::Required);
  }

  Exit run(Diagnostics& diagnostics) override {
    options_.output = driver::output_path(options_.output, false);
    Outputs outputs;
    const std::string summary = refit::refit(options_, outputs);
    commit(outputs, diagnostics);
    print(summary);
    return Exit::Done;
  }

 private:
  refit::Options options_;
};

}  // namespace

std::unique_ptr<Command> refit_command() { return std::make_unique<Refit>(); }

}  // namespace omc::app
