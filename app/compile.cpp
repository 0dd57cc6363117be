#include "commands.h"
#include "compile_flags.h"
#include "format_flag.h"

namespace omc::app {
namespace {

class Compile : public Command {
 public:
  About about() const override {
    return {"compile", "Compile a graph description, an ONNX model or an .om into a verified .om",
            "omc compile model.onnx --output=model --soc_version=Ascend910B1 --dump=reports"};
  }

  void declare(Flags& flags) override {
    flags.positional("MODEL", compile_.options.model, "A description, an ONNX model or an .om");
    flags.option("output", "OUT", "Writes OUT.om, or OUT.omc for a Kirin chip", Flags::store(compile_.options.output),
                 Flags::Use::Required);
    declare_format_flag(flags, compile_.json);
    compile_.declare(flags);
  }

  Exit run(Diagnostics& diagnostics) override { return compile_.run(diagnostics); }

 private:
  CompileFlags compile_;
};

}  // namespace

std::unique_ptr<Command> compile_command() { return std::make_unique<Compile>(); }

}  // namespace omc::app
