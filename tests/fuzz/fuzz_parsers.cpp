// The libFuzzer entry for each parser; OMC_FUZZ_PARSER picks one. Where it can, an entry goes on as the command does,
// because a value that a parser should have refused does its harm later. An omc::Error is the right answer to bad
// input, unless omc blames itself. Anything else that ends a run is a finding.
//
// It runs in the folder that seeds.py has filled with the other files that these commands need.
#include <cstdlib>
#include <fstream>
#include <map>

#include "args/format.h"
#include "description/export.h"
#include "driver/compile.h"
#include "om/atc_views.h"
#include "om/kernel_binary.h"
#include "plan_cache/task_plan.h"
#include "profile/apply.h"
#include "refit/refit.h"
#include "replay/npy.h"
#include "replay/replay.h"
#include "report/diff.h"
#include "report/dump.h"
#include "report/explain.h"
#include "report/verdict.h"
#include "superkernel/options.h"
#include "superkernel/source_scan.h"
#include "support/digest.h"
#include "support/limits.h"
#include "support/text.h"
#include "view/page.h"

namespace omc {
namespace {

// A few bytes can ask for gigabytes of weights, which is no fault, but takes minutes to write.
constexpr uint64_t kMostWeightBytes = 4 << 20;

void expect(bool holds, const std::string& claim) {
  if (!holds) throw std::logic_error(claim);
}

std::string chosen_name() {
  const char* name = std::getenv("OMC_FUZZ_PARSER");
  return name != nullptr ? name : "";
}

// A message with these words is a finding. The fuzzer learns them from the comparison, and messages quote the input.
// So an input that has them is skipped.
constexpr std::string_view kOwnFault = "fault in omc";

// Runs one command. A refusal does not keep the next one from running.
template <typename Command>
void attempt(const Command& command) {
  try {
    Outputs never_committed;
    Diagnostics diagnostics;
    command(never_committed, diagnostics);
  } catch (const Error& error) {
    expect(std::string_view(error.what()).find(kOwnFault) == std::string_view::npos, error.what());
  }
}

// Several parsers share the folder, so each has names of its own.
Path own_path(std::string_view suffix) { return fmt::format("{}.{}", chosen_name(), suffix); }

Path as_file(std::string_view bytes, const Path& path = own_path("input")) {
  expect(std::ofstream(path, std::ios::binary).write(bytes.data(), std::ssize(bytes)).flush().good(),
         "the input can be written");
  return path;
}

// The values of several flags, one on each line.
std::vector<std::string> lines_of(std::string_view text, size_t count) {
  const std::vector<std::string_view> parts = split(text, '\n');
  std::vector<std::string> lines(parts.begin(), parts.end());
  lines.resize(count);
  return lines;
}

bool has_few_weights(const graph::Graph& graph) {
  uint64_t bytes = 0;
  for (const graph::Constant& constant : graph.constants) bytes += constant.data.size();
  return bytes <= kMostWeightBytes;
}

// A compile verifies its result, so whatever it accepts must give a safe file.
void compile(driver::CompileOptions options) {
  options.output = own_path("output") / "model";
  options.plan.effort = schedule::Effort::Fast;
  attempt([&](Outputs& outputs, Diagnostics& diagnostics) {
    if (has_few_weights(driver::load_graph(options.model, options.load, diagnostics))) {
      driver::compile(options, outputs, diagnostics);
    }
  });
}

void export_graph(const Path& model) {
  attempt([&](Outputs& outputs, Diagnostics& diagnostics) {
    const graph::Graph graph = driver::load_graph(model, {.for_export = true}, diagnostics);
    if (!graph.opaque && has_few_weights(graph)) description::export_graph(graph, own_path("output"), outputs);
  });
}

void replay_files(replay::ReplayOptions options) {
  options.output = own_path("output");
  attempt([&](Outputs& outputs, Diagnostics& diagnostics) { replay::replay(options, outputs, diagnostics); });
}

void compare(const Path& old_file, const Path& new_file) {
  report::Listing before = report::read_listing(old_file);
  report::Listing after = report::read_listing(new_file);
  const uint32_t revision = std::min(before.revision, after.revision);
  if (before.revision != after.revision && revision < report::kRevision) {
    report::reduce_to_revision(before, revision);
    report::reduce_to_revision(after, revision);
  }
  report::diff_text(report::diff(before, after, {.addresses = true}), true);
}

// As two ranks, so that its collectives and HCCL tasks are judged too.
void verify_as_ranks(const om::File& file) {
  const analysis::Survey survey = verify::survey_of(file);
  const verify::VerifyOptions options{
      .require_kernels = true, .cann_version = Cann::V85, .beside_other_ranks = true, .weight_files = true};
  report::verdict_text(verify::verify(file, survey, options), survey.model, "file");
  verify::verify_ranks(std::vector<verify::RankFile>(2, {file, survey}));
}

void fuzz_om(std::string_view bytes) {
  const om::File file = om::read_om(Blob(std::string(bytes)));
  const report::Sink discard = [](std::string_view /*text*/) {};
  attempt([&](auto&...) { verify_as_ranks(file); });
  attempt([&](auto&...) { report::dump_text(file, {.args = true}, discard); });
  attempt([&](auto&...) { report::dump_json(file, {}, discard); });
  attempt([&](auto&...) { report::explain_text(file, {}, discard); });
  attempt([&](auto&...) { report::explain_json(file, {}, discard); });
  attempt([&](auto&...) { om::atc_json(file); });
  attempt([&](auto&...) { om::atc_info(file); });
}

void fuzz_om_shown(std::string_view bytes) {
  const Path path = as_file(bytes);
  const om::File file = om::read_om(path);
  attempt(
      [&](Outputs& outputs, auto&) { view::write_page(file, verify::verify(file), outputs.open(own_path("html"))); });
  attempt([&](auto&...) { compare(path, "geared.om"); });
  attempt([&](auto&...) { compare(path, path); });
  replay_files({.files = {path}, .session = {.orders = 1}});
}

void fuzz_om_compiled(std::string_view bytes) {
  const Path path = as_file(bytes);
  compile({.model = path});
  compile({.model = path, .load = {.interface = {.out_nodes = "n1:0"}}});
  compile({.model = "links_input.json"});
  export_graph(path);
}

void fuzz_description(std::string_view bytes) {
  const Path path = as_file(bytes);
  compile({.model = path, .external_weights = bytes.size() % 2 == 0});
  export_graph(path);
}

void fuzz_onnx_flags(std::string_view text) {
  const std::vector<std::string> flag = lines_of(text, 8);
  const onnx_import::InterfaceFlags flags{flag[0], flag[1], flag[2], flag[3], flag[4], flag[5], flag[6], flag[7]};
  compile({.model = "open_dims.onnx", .load = {.interface = flags}});
}

void fuzz_annotations(std::string_view bytes) {
  compile({.model = "annotated.json", .load = {.annotations = as_file(bytes)}});
}

// The first byte picks one of the descriptions that name this file as their kernel's metadata.
void fuzz_kernel_meta(std::string_view bytes) {
  if (bytes.empty()) return;
  as_file(bytes.substr(1));
  compile({.model = fmt::format("metadata_user_{}.json", static_cast<uint8_t>(bytes[0]))});
}

void fuzz_kernel_binary(std::string_view bytes) {
  const Blob binary{std::string(bytes)};
  om::find_function(binary, "k");
  om::read_entries(binary);
}

void fuzz_kernel_library(std::string_view bytes) {
  compile({.model = "unlinked.json", .load = {.kernel_library = as_file(bytes)}});
}

void fuzz_profile(std::string_view bytes) {
  const Path path = as_file(bytes);
  const profile::Profile measured(path);
  om::File file = om::read_om(Path("profiled.om"));
  attempt([&](auto&, Diagnostics& diagnostics) { profile::apply(measured, file.models.front(), diagnostics); });
  compile({.model = "profiled.json", .load = {.profile = path}});
}

void fuzz_tasks_json(std::string_view bytes) {
  const Path path = as_file(bytes);
  compare(path, path);
  for (const std::string name : {"geared", "profiled"}) {
    attempt([&](auto&...) { compare(path, name + ".om"); });
    compile({.model = name + ".json", .keep_schedule = path});
  }
}

// The first byte picks the entry that the others replace. It gets a right checksum, or nothing would read it.
void fuzz_plan_cache(std::string_view bytes) {
  static const std::set<Path> entries{std::filesystem::directory_iterator("plans"), {}};
  if (bytes.empty()) return;
  const Path& entry = *std::next(entries.begin(), static_cast<uint8_t>(bytes[0]) % std::ssize(entries));
  const std::string before = read_file(entry, limits::kKernelBytes);
  const std::string_view content = bytes.substr(1);
  const std::string checksum = sha256(entry.filename().native() + sha256(content));
  as_file(fmt::format("{}\n{}\n{}", split(before, '\n')[0], checksum, content), entry);
  for (const char* model : {"mixture_of_experts.json", "plugin_attention.json"}) {
    compile({.model = model, .load = {.plan_cache = "plans"}});
  }
  as_file(before, entry);
}

void fuzz_task_plan(std::string_view bytes) {
  const plan_cache::TaskPlan plan = plan_cache::parse_task_plan(bytes);
  expect(plan_cache::serialise(plan) == bytes, "a plan is written as it was read");
  plan_cache::launches_of(plan, {"first", "second"});
}

// The input takes the place of whichever file is of its kind.
void fuzz_refit(std::string_view bytes) {
  refit::Options options{"refit/model.om", "refit/old.onnx", "refit/new.onnx", own_path("om")};
  (bytes.starts_with("IMOD") ? options.model : options.from) = as_file(bytes);
  attempt([&](Outputs& outputs, auto&) { refit::refit(options, outputs); });
}

void fuzz_replay_flags(std::string_view text) {
  const auto list = [](const std::string& line) {
    return line.empty() ? std::vector<std::string>() : std::vector{line};
  };
  const std::vector<std::string> flag = lines_of(text, 4);
  replay_files({.files = {"profiled.om", "profiled.om"},
                .session = {.bindings = {list(flag[0]), list(flag[1]), list(flag[2]), list(flag[3])}}});
}

void fuzz_args_format(std::string_view text) {
  using args::PortKind;
  const args::Signature signature{{{PortKind::Required, {4}}, {PortKind::Optional, {}}, {PortKind::Dynamic, {4, -1}}},
                                  {{PortKind::Required, {4}}, {PortKind::Dynamic, {4, 0}}}};
  const args::MemberLookup members = [&](int32_t id) { return id < 3 ? &signature : nullptr; };
  const std::vector<args::ArgDesc> descs = args::parse(text, signature, members);
  expect(args::parse(args::print(descs), signature, members) == descs, "a printed format reads back the same");
  for (const args::ArgDesc& desc : descs) args::declared_size(desc, signature, members);
  args::parse_literal(text);
}

void fuzz_options(std::string_view text) {
  Diagnostics diagnostics;
  superkernel::parse_options(text, superkernel::BuildPath::Ge, "scope", diagnostics);
  superkernel::parse_options(text, superkernel::BuildPath::Aclgraph, "scope", diagnostics);
}

void fuzz_source_scan(std::string_view text) {
  superkernel::scan_source(text, true);
  superkernel::scan_source(text, false);
}

using Parser = void (*)(std::string_view);

Parser chosen_parser() {
  const std::map<std::string, Parser> parsers{
      {"om", fuzz_om},
      {"om_shown", fuzz_om_shown},
      {"om_compiled", fuzz_om_compiled},
      {"description", fuzz_description},
      {"onnx", [](std::string_view bytes) { compile({.model = as_file(bytes)}); }},
      {"onnx_flags", fuzz_onnx_flags},
      {"annotations", fuzz_annotations},
      {"kernel_meta", fuzz_kernel_meta},
      {"kernel_binary", fuzz_kernel_binary},
      {"kernel_library", fuzz_kernel_library},
      {"profile", fuzz_profile},
      {"tasks_json", fuzz_tasks_json},
      {"plan_cache", fuzz_plan_cache},
      {"task_plan", fuzz_task_plan},
      {"refit", fuzz_refit},
      {"replay_flags", fuzz_replay_flags},
      {"npy", [](std::string_view bytes) { replay::parse_npy(bytes); }},
      {"args_format", fuzz_args_format},
      {"options", fuzz_options},
      {"source_scan", fuzz_source_scan},
  };
  expect(parsers.contains(chosen_name()), "OMC_FUZZ_PARSER names a parser");
  return parsers.at(chosen_name());
}

}  // namespace
}  // namespace omc

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const omc::Parser parser = omc::chosen_parser();
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  if (input.find(omc::kOwnFault) == std::string_view::npos) omc::attempt([&](auto&...) { parser(input); });
  return 0;
}
