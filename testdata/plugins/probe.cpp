// Operators for omc's own tests: one that shows what a context offers, and one that fails in every way it can.
#include <omc/plugin.h>

#include <cstdlib>
#include <map>

namespace {

using namespace omc::ops;

// Passes what it sees as values. Its binary comes from the environment, so one library can stand for several builds.
struct Probe {
  static Status InferShape(InferShapeContext& context) { return context.SetOutputTensor(0, context.GetInputTensor(0)); }

  static Status DeclareLaunchArgs(AnnotatedArgsContext& context) {
    const char* setting = std::getenv("PROBE_BINARY");
    const std::string binary = context.GetAttr<std::string>("binary").value_or(setting != nullptr ? setting : "probe");
    Args args{Output(0), context.MallocWorkSpace(1)};
    for (uint32_t at = 0; at < context.GetInputNum(); ++at) args.push_back(context.HasInput(at) ? Input(at) : Value(0));
    args.push_back(Value(context.GetOutputTensor(0).bytes));
    args.push_back(Value(context.GetCubeCoreNum()));
    args.push_back(Value(static_cast<uint64_t>(context.GetAttr<float>("scale").value_or(0) * 100)));
    for (const int64_t axis : context.GetAttr<std::vector<int64_t>>("axes").value_or(std::vector<int64_t>())) {
      args.push_back(Value(axis));
    }
    if (context.RequestAttachedStream("") != UINT32_MAX) return context.Fail("an empty key got a stream");
    if (context.GetAttr<bool>("spare").value_or(false)) context.RequestAttachedStream("spare");
    return context.AddLaunch({"probe", binary.data(), binary.size(), 3, context.GetStreamId(), OMC_CORE_AIC}, args);
  }
};

using Fault = void (*)(AnnotatedArgsContext&);

const std::map<std::string, Fault> kFaults = {
    {"throw", [](auto&) { throw std::runtime_error("out of ideas"); }},
    {"throw_int", [](auto&) { throw 7; }},
    {"reason", [](auto& c) { c.Fail("the moon is full"); }},
    {"no_launch", [](auto&) {}},
    {"no_name", [](auto& c) { c.AddLaunch({""}, {Output(0)}); }},
    {"no_args", [](auto& c) { c.AddLaunch({"k"}, {}); }},
    {"many_args", [](auto& c) { c.AddLaunch({"k"}, Args(8193, Output(0))); }},
    {"empty_binary",
     [](auto& c) {
       c.AddLaunch({"k", "", 0}, {Output(0)});
     }},
    {"no_blocks",
     [](auto& c) {
       c.AddLaunch({"k", nullptr, 0, 0}, {Output(0)});
     }},
    {"empty_key",
     [](auto& c) {
       c.AddLaunch({"k", nullptr, 0, 1, c.RequestAttachedStream("")}, {Output(0)});
     }},
    {"foreign_stream",
     [](auto& c) {
       c.AddLaunch({"k", nullptr, 0, 1, 5}, {Output(0)});
     }},
    {"all_attached",
     [](auto& c) {
       c.AddLaunch({"k", nullptr, 0, 1, c.RequestAttachedStream("a")}, {Output(0)});
     }},
    {"bad_input", [](auto& c) { c.AddLaunch({"k"}, {Input(1)}); }},
    {"empty_workspace", [](auto& c) { c.MallocWorkSpace(0); }},
    {"own_token", [](auto& c) { c.AddLaunch({"k"}, {Output(0)}, {0}); }},
    {"no_token",
     [](auto& c) {
       c.AddLaunch({"k"}, {Output(0)});
       c.AddLaunch({"k"}, {Output(0)}, {0});
     }},
    {"token_twice",
     [](auto& c) {
       const Token first = c.AddLaunch({"k"}, {Output(0)}, {});
       c.AddLaunch({"k"}, {Output(0)}, {first, first});
     }},
    {"unwritten", [](auto& c) { c.AddLaunch({"k"}, {ReadOnly(Output(0))}); }},
    {"race",
     [](auto& c) {
       c.AddLaunch({"k"}, {Output(0)});
       c.AddLaunch({"k", nullptr, 0, 1, c.RequestAttachedStream("a")}, {ReadOnly(Output(0))});
     }},
    {"attr_type", [](auto& c) { c.template GetAttr<int64_t>("fault"); }},
};

// It reports success after most of its faults, which must not hide them.
struct Faulty {
  static Status DeclareLaunchArgs(AnnotatedArgsContext& context) {
    const auto fault = kFaults.find(context.GetAttr<std::string>("fault").value_or(""));
    if (fault == kFaults.end()) return 42;
    fault->second(context);
    return OMC_SUCCESS;
  }
};

void scale(const KernelContext& context) {
  *context.GetPointer<uint64_t>(0) = context.GetValue(1) * context.GetBlockDim() + context.GetTilingKey();
}

const RegisterOp<Probe> kProbe("Probe");
const RegisterOp<Faulty> kFaulty("Faulty");
const RegisterHostKernel kScale("probe_scale", scale);

}  // namespace
