// The libFuzzer entry for each parser; OMC_FUZZ_PARSER picks one. An omc::Error is the right answer to bad input.
// Anything else that ends a run is a finding.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "args/format.h"
#include "description/description.h"
#include "driver/compile.h"
#include "driver/plan.h"
#include "emit/emit.h"
#include "graph/complete.h"
#include "lower/lower.h"
#include "om/atc_views.h"
#include "onnx/read_onnx.h"
#include "passes/annotator.h"
#include "passes/estimate.h"
#include "plan_cache/task_plan.h"
#include "profile/profile.h"
#include "replay/npy.h"
#include "report/dump.h"
#include "report/explain.h"
#include "report/listing.h"
#include "report/reports.h"
#include "superkernel/options.h"
#include "superkernel/source_scan.h"
#include "support/limits.h"
#include "verify/verify.h"

namespace omc {
namespace {

void expect(bool holds, const std::string& claim) {
  if (!holds) throw std::logic_error(claim);
}

Path as_file(std::string_view bytes) {
  static const int descriptor = memfd_create("input", 0);
  expect(ftruncate(descriptor, 0) == 0 &&
             pwrite(descriptor, bytes.data(), bytes.size(), 0) == static_cast<ssize_t>(bytes.size()),
         "the input can be written");
  return fmt::format("/proc/self/fd/{}", descriptor);
}

void fuzz_om(std::string_view bytes) {
  const om::File file = om::read_om(Blob(std::string(bytes)));
  const report::Sink discard = [](std::string_view /*text*/) {};
  verify::verify(file);
  report::dump_text(file, {}, discard);
  report::dump_json(file, {}, discard);
  report::explain_text(file, {}, discard);
  report::explain_json(file, {}, discard);
  report::compile_summary(file);
  om::atc_json(file);
  Diagnostics diagnostics;
  Outputs never_committed;
  driver::compile({.model = as_file(bytes), .output = "again", .plan = {.effort = schedule::Effort::Fast}},
                  never_committed, diagnostics);
}

// Whatever is accepted must compile to something that verifies.
void compile_and_verify(graph::Graph parsed, Diagnostics& diagnostics) {
  const Soc& soc = soc_named(parsed.soc_version.empty() ? kDefaultSoc : parsed.soc_version);
  program::Draft draft = lower::lower(graph::complete(std::move(parsed), soc, diagnostics), soc, diagnostics);
  const program::Plan plan = driver::plan(draft.program, soc, {.effort = schedule::Effort::Fast});
  om::File file{.mobile = soc.family.mobile};
  file.models.push_back(emit::emit(std::move(draft), plan, {}));
  const verify::Verdict verdict = verify::verify(file);
  expect(verdict.proven(), verdict.findings.empty() ? "all is checked" : verdict.findings.front().message);
}

void fuzz_description(std::string_view bytes) {
  Diagnostics diagnostics;
  compile_and_verify(description::parse_description(std::string(bytes), "graph.json", "description/files", diagnostics),
                     diagnostics);
}

void fuzz_annotations(std::string_view bytes) {
  static const std::string model = read_file("annotations/model.json", limits::kTextFileBytes);
  Diagnostics diagnostics;
  passes::Annotator annotator(as_file(bytes), diagnostics);
  graph::Graph graph = annotator.annotated(description::parse_description(model, "model.json", "", diagnostics),
                                           graph::Problems("model.json", diagnostics));
  annotator.finish();
  compile_and_verify(std::move(graph), diagnostics);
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

void fuzz_task_plan(std::string_view bytes) {
  const plan_cache::TaskPlan plan = plan_cache::parse_task_plan(bytes);
  expect(plan_cache::serialise(plan) == bytes, "a plan is written as it was read");
  plan_cache::launches_of(plan, {"first", "second"});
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

void fuzz_onnx(std::string_view bytes) {
  Diagnostics diagnostics;
  const auto no_plugin = [](auto&&...) { return std::optional<std::vector<TensorType>>(); };
  passes::with_estimated_costs(onnx_import::read_onnx(as_file(bytes), {}, {no_plugin}, diagnostics),
                               soc_named(kDefaultSoc));
}

using Parser = void (*)(std::string_view);

Parser chosen_parser() {
  const std::map<std::string, Parser> parsers{
      {"om", fuzz_om},
      {"description", fuzz_description},
      {"annotations", fuzz_annotations},
      {"args_format", fuzz_args_format},
      {"task_plan", fuzz_task_plan},
      {"options", fuzz_options},
      {"source_scan", fuzz_source_scan},
      {"profile", [](std::string_view bytes) { profile::Profile(as_file(bytes)).find_captured("a"); }},
      {"npy", [](std::string_view bytes) { replay::parse_npy(bytes); }},
      {"tasks_json", [](std::string_view bytes) { report::read_listing(as_file(bytes)); }},
      {"onnx", fuzz_onnx},
  };
  const char* name = std::getenv("OMC_FUZZ_PARSER");
  expect(name != nullptr && parsers.contains(name), "OMC_FUZZ_PARSER names a parser");
  return parsers.at(name);
}

}  // namespace
}  // namespace omc

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const omc::Parser parser = omc::chosen_parser();
  try {
    parser({reinterpret_cast<const char*>(data), size});
  } catch (const omc::Error&) {
    // refused
  }
  return 0;
}
