#include "commands.h"
#include "compile_flags.h"
#include "om/atc_views.h"
#include "support/encoding.h"

namespace omc::app {
namespace {

class Atc : public Command {
 public:
  About about() const override {
    return {"", "With no command, omc takes atc's command line, and --require_kernels is on",
            "omc --model=model.onnx --framework=5 --output=model --soc_version=Ascend910B1 --require_kernels=false"};
  }

  void declare(Flags& flags) override {
    flags.option("mode", "N", "0 compiles (the default), 1 writes an .om as JSON, 6 prints its information",
                 [this, &flags](const std::string& text) {
                   mode_ = text != "0" && flags.given("atc") ? Mode::LeftToAtc
                                                             : static_cast<Mode>(Flags::choice(text, {"0", "1", "6"}));
                 });
    flags.option("model", "MODEL", "What to compile", Flags::store(compile_.options.model));
    flags.option("output", "OUT", "Writes OUT.om, or OUT.omc for a Kirin chip", Flags::store(compile_.options.output));
    flags.option("om", "FILE", "The .om for modes 1 and 6", Flags::store(om_));
    flags.option("json", "FILE", "What mode 1 writes", Flags::store(json_));
    compile_.options.require_kernels = true;  // a pipeline written for atc expects a file that runs
    compile_.declare(flags);
  }

  Exit run(Diagnostics& diagnostics) override {
    if (mode_ == Mode::LeftToAtc) {
      print(with_unicode_controls_escaped(atc::Runner(compile_.atc.options()).run_as_typed()));
      return Exit::Done;
    }
    if (mode_ == Mode::Compile) {
      if (!compile_.atc.options().flags.contains("singleop")) require(compile_.options.model, "--model");
      require(compile_.options.output, "--output");
      if (!om_.empty() || !json_.empty())
        diagnostics.warn("ignoring --om and --json: they are for --mode=1 and --mode=6");
      return compile_.run(diagnostics);
    }
    require(om_, "--om");
    if (mode_ == Mode::Json) {
      require(json_, "--json");
      Outputs outputs;
      outputs.protect(om_);
      outputs.add(json_, om::atc_json(om::read_om(om_)));
      commit(outputs, diagnostics);
    } else {
      print(om::atc_info(om::read_om(om_)));
    }
    return Exit::Done;
  }

 private:
  enum class Mode : uint8_t { Compile, Json, Info, LeftToAtc };

  static void require(const Path& value, std::string_view flag) {
    if (value.empty()) fail("{} is required; see `omc --help`", flag);
  }

  Mode mode_ = Mode::Compile;
  CompileFlags compile_;
  Path om_;
  Path json_;
};

}  // namespace

std::unique_ptr<Command> atc_command() { return std::make_unique<Atc>(); }

}  // namespace omc::app
