// Operators for omc's own tests: they show what a context offers, or fail in every way they can.
#include <omc/plugin.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <thread>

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

// Updates its first input in place. Its tiling is the values of its second input, if they are known.
struct Update {
  static Status InferShape(InferShapeContext& context) {
    const auto dims = context.GetInputValues<int64_t>(1);
    return context.SetOutputTensor(0, {"float16", dims.value_or(std::vector<int64_t>{1})});
  }

  static Status DeclareLaunchArgs(AnnotatedArgsContext& context) {
    const auto* values = static_cast<const char*>(context.GetInputData(1));
    const bool by_name = context.GetAttr<bool>("by_name").value_or(false);
    Args args{Output(0), TilingAddress()};
    if (context.HasSyncAddress()) args.insert(args.begin(), SyncAddress());
    context.SetAlias(0, 0);
    return context.AddLaunch({.kernel_name = by_name ? context.GetNodeName() : "update",
                              .core = OMC_CORE_MIX,
                              .tiling = values != nullptr ? std::string(values, context.GetInputTensor(1).bytes) : "?",
                              .collective = context.GetAttr<std::string>("ranks").value_or("")},
                             args);
  }
};

[[gnu::noinline]] int recurse(const volatile char* below) {
  const volatile char frame[1024] = {*below};
  return *below == 0 ? recurse(frame) + frame[1] : 0;
}

// Does what `how` names, from within a callback or while the library is loaded.
bool misbehave(const std::string& how) {
  if (how == "print") std::puts("a word from the plugin");
  if (how == "segv") std::raise(SIGSEGV);
  if (how == "damage") stdout = reinterpret_cast<FILE*>(8);  // a stray write, on which omc will crash too
  if (how == "abort" || how == "damage") std::abort();
  if (how == "trap") __builtin_trap();
  if (how == "exit") std::exit(0);
  if (how == "quick_exit") std::quick_exit(0);
  if (how == "stack") return recurse("") != 0;
  if (how.starts_with("thread_")) std::thread(misbehave, how.substr(7)).join();
  return how == "chdir" && chdir("elsewhere") == 0;
}

const bool kMovedAtLoad = misbehave(std::getenv("PROBE_AT_LOAD") != nullptr ? std::getenv("PROBE_AT_LOAD") : "");

struct Unruly {
  static Status DeclareLaunchArgs(AnnotatedArgsContext& context) {
    misbehave(context.GetAttr<std::string>("how").value_or(""));
    return context.AddLaunch({"unruly"}, {Output(0)});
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
    {"alias_race",
     [](auto& c) {
       c.SetAlias(0, 0);
       c.AddLaunch({"k"}, {Output(0)});
       c.AddLaunch({"k", nullptr, 0, 1, c.RequestAttachedStream("a")}, {Input(0)});
     }},
    {"no_tiling",
     [](auto& c) {
       c.AddLaunch({"k"}, {Output(0), TilingAddress()});
     }},
    {"idle_tiling", [](auto& c) { c.AddLaunch({.kernel_name = "k", .tiling = "t"}, {Output(0)}); }},
    {"bad_alias", [](auto& c) { c.SetAlias(0, 1); }},
    {"attr_type", [](auto& c) { c.template GetAttr<int64_t>("fault"); }},
};

// Gets every warning that there is for launches: the two may write one workspace at once, and never meet again.
struct Careless {
  static Status DeclareLaunchArgs(AnnotatedArgsContext& context) {
    const Arg scratch = context.MallocWorkSpace(1);
    context.AddLaunch({.kernel_name = "k", .stream_id = context.RequestAttachedStream("a")}, {scratch});
    return context.AddLaunch({"k"}, {scratch, Output(0)});
  }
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
const RegisterOp<Update> kUpdate("Update");
const RegisterOp<Unruly> kUnruly("Unruly");
const RegisterOp<Careless> kCareless("Careless");
const RegisterHostOp kUnrulyKernel("Unruly", [](const KernelContext& node) {
  misbehave(node.GetAttr<std::string>("host").value_or(""));
});
const RegisterHostKernel kScale("probe_scale", scale);

}  // namespace
