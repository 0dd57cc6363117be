#include "replay/replay.h"

#include <cmath>

#include "commands.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::app {
namespace {

replay::Window parse_window(const std::string& text) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() != 2) fail("expected FIRST:END, such as 1:3 for steps 1 and 2, and found {}", quote(text));
  const auto step = [](std::string_view part) {
    return static_cast<uint32_t>(Flags::integer_between(std::string(part), 0, limits::kReplayRepeats));
  };
  return {step(parts[0]), step(parts[1])};
}

replay::GearChoice parse_gear(const std::string& text) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.empty() || parts.size() > 2)
    fail("expected a gear's number, or FILE:GEAR such as 1:0, and found {}", quote(text));
  const auto number = [](std::string_view part) {
    return static_cast<uint32_t>(Flags::integer_between(std::string(part), 0, UINT32_MAX));
  };
  return {parts.size() == 2 ? std::optional(number(parts[0])) : std::nullopt, number(parts.back())};
}

Flags::Take tolerance(std::optional<double>& into) {
  return [&into](const std::string& text) {
    into = parse_double(text);
    if (!into || !std::isfinite(*into) || *into < 0) fail("expected a number from 0 up, and found {}", quote(text));
  };
}

class Replay : public Command {
 public:
  About about() const override {
    return {"replay", "Run task lists on the host; write swimlanes and dependency graphs",
            "omc replay prefill.om decode.om --steps=3 --orders=8 --output=replay"};
  }

  void declare(Flags& flags) override {
    using Use = Flags::Use;
    replay::SessionOptions& session = options_.session;
    flags.positionals("FILE.om", options_.files, "the callables, numbered from 0");
    flags.option("output", "DIR", "folder for the results", Flags::store(options_.output), Use::Required);
    flags.option("steps", "N", "run the callables in turn N times; default 1",
                 Flags::integer(session.steps, 1, limits::kReplayRepeats));
    flags.option("window", "FIRST:END", "record only steps FIRST to END-1; default: all",
                 [this](const std::string& text) { options_.window = parse_window(text); });
    flags.option(
        "gear", "[ID:]N", "run only this gear, numbered from 0; may be repeated; default: each",
        [this](const std::string& text) { options_.gears.push_back(parse_gear(text)); }, Use::Repeated);
    flags.option("orders", "K", "adversarial interleavings besides the modelled one; default 0",
                 Flags::integer(session.orders, 0, limits::kReplayRepeats));
    flags.option("seed", "S", "picks those interleavings; default 0", Flags::integer(session.seed, 0, UINT64_MAX));
    flags.option("profile", "CSV", "measured costs: an op_summary or kernel_details file",
                 Flags::store(options_.profile));
    flags.option("op_plugin", "LIB.so", "library of host kernels; may be repeated", Flags::append(options_.plugins),
                 Use::Repeated);
    flags.option("input", "[ID:]NAME=FILE.npy", "an input's value; may be repeated",
                 Flags::append(session.bindings.inputs), Use::Repeated);
    flags.option("expect", "[ID:]NAME=FILE.npy", "an output's value after the last step; may be repeated",
                 Flags::append(session.bindings.expects), Use::Repeated);
    flags.option("connect", "ID:OUTPUT=ID:INPUT", "feed an output to an input; may be repeated",
                 Flags::append(session.bindings.connects), Use::Repeated);
    flags.option("save", "[ID:]NAME", "treat this intermediate tensor as an output too; may be repeated",
                 Flags::append(session.bindings.saves), Use::Repeated);
    flags.option("rtol", "R", "relative tolerance of --expect; default: by dtype",
                 tolerance(session.tolerance.relative));
    flags.option("atol", "A", "absolute tolerance of --expect; default: by dtype",
                 tolerance(session.tolerance.absolute));
    flags.toggle("reset_state", "give aliased inputs their --input value again in every step",
                 Flags::set(session.reset_state));
  }

  Exit run(Diagnostics& diagnostics) override {
    Outputs outputs;
    const replay::Replayed replayed = replay::replay(options_, outputs, diagnostics);
    commit(outputs, diagnostics);
    print(replayed.summary);
    return replayed.matched ? Exit::Done : Exit::Found;
  }

 private:
  replay::ReplayOptions options_;
};

}  // namespace

std::unique_ptr<Command> replay_command() { return std::make_unique<Replay>(); }

}  // namespace omc::app
