#include "driver/compile.h"

#include <algorithm>

#include "analysis/survey.h"
#include "driver/comparison.h"
#include "driver/depfile.h"
#include "driver/kept_plan.h"
#include "driver/plan_regions.h"
#include "emit/emit.h"
#include "emit/foreign_model.h"
#include "graph/opaque.h"
#include "lower/lower.h"
#include "om/cann_needs.h"
#include "om/external_weights.h"
#include "om/unlinked.h"
#include "om/weight_files.h"
#include "passes/passes.h"
#include "profile/apply.h"
#include "report/reports.h"
#include "support/file_kind.h"
#include "support/log.h"
#include "support/parallel.h"
#include "support/text.h"
#include "verify/binaries.h"
#include "verify/verify.h"

namespace omc::driver {
namespace {

template <typename Job>
auto timed(std::string_view name, const Job& job) {
  const log::Pass pass(name);
  return job();
}

// A model that is ready to write.
struct Built {
  om::File file;
  std::vector<Path> files_read;
  std::string missing_kernels;                        // only for --dump
  std::shared_ptr<const om::Model> foreign_original;  // if it is a foreign model with a new plan
  std::vector<graph::Part> parts;
  size_t unlinked_count = 0;
  std::vector<std::string> notes;  // what stays as it was in another compiler's file, and why
};

void refuse_pins(const program::Program& program) {
  if (program.pins.empty()) return;
  const om::StreamInfo& pin = program.pins.front();
  fail(
      "--enable_single_stream leaves no room for the {} stream {}; remove it from the model, or use "
      "--parallel_streams=1, which allows it",
      name_of(pin.role), quote(pin.name));
}

void refuse_unlinked(const om::Model& model) {
  if (!model.notes || model.notes->unlinked_kernels.empty()) return;
  const std::vector<std::string>& kernels = model.notes->unlinked_kernels;
  std::vector<std::string> nodes;
  for (const om::Op& op : model.ops) {
    if (op.kernel && op.kernel->bin_id.empty() && !op.parent && !op.declares_launches) nodes.push_back(op.name);
  }
  fail(
      "--require_kernels is on, and there is no binary for {}: {}{}\nomc links kernels and does not compile them. "
      "With --require_kernels=false it writes a file that can be inspected but not run, and --dump=DIR then gives "
      "missing_kernels.json to fill in and pass as --kernel_library",
      count_of(om::count_unlinked(model), "kernel"), list_names(kernels),
      nodes.empty() ? "" : fmt::format("\nunlinked, in {}: {}", count_of(nodes.size(), "node"), list_names(nodes)));
}

PlanOptions plan_options(const program::Draft& draft, const CompileOptions& options, Diagnostics& diagnostics) {
  if (options.single_stream) refuse_pins(draft.program);
  if (options.require_kernels) refuse_unlinked(draft.model);
  PlanOptions result = options.plan;
  result.weight_size = draft.model.weight_size;
  // The marks are added after planning. The chip's own limit leaves room for them.
  if (draft.needs_fusion_marks && result.max_tasks_per_stream > emit::kFusionMarksPerStream) {
    *result.max_tasks_per_stream -= emit::kFusionMarksPerStream;
  }
  if (options.keep_schedule) result.kept = read_kept_plan(*options.keep_schedule, draft, diagnostics);
  return result;
}

Built lower_and_plan(graph::Graph graph, const CompileOptions& options, Diagnostics& diagnostics) {
  if (options.cann_version) graph.cann_version = options.cann_version;
  const Soc& soc = soc_named(graph.soc_version);
  const auto lowered = [&] { return lower::lower(graph, soc, diagnostics); };
  program::Draft draft = within(options.model.native(), [&] { return timed("lower", lowered); });
  Built built{.files_read = graph.files_read, .parts = graph.parts};
  if (graph.opaque) {
    built.file = {.header = graph.opaque->file.header, .partitions = graph.opaque->file.partitions};
    built.foreign_original = graph.opaque->original;
    built.notes = graph.opaque->notes;
  }
  if (options.dump && !draft.model.foreign()) built.missing_kernels = passes::missing_kernels(graph);
  program::Plan planned;
  // For a large graph, each of the second core's two jobs takes about as long as a pass.
  run_both([&] { planned = plan_regions(draft, soc, plan_options(draft, options, diagnostics), diagnostics); },
           [&] {
             graph = {};
             built.unlinked_count = om::count_unlinked(draft.model);
           });
  built.file.mobile = soc.family.mobile && !draft.model.foreign();
  built.file.models.push_back(
      timed("emit", [&] { return emit::emit(std::move(draft), planned, options.plan.overheads); }));
  return built;
}

Built build(CompileOptions options, Diagnostics& diagnostics) {
  options.load.launch_us = options.plan.overheads.launch_us;
  const auto load = [&](Diagnostics& into) {
    return timed("load", [&] { return load_graph(options.model, options.load, into); });
  };
  graph::Graph graph = load(diagnostics);
  if (!graph::is_foreign(graph)) return lower_and_plan(std::move(graph), options, diagnostics);

  // Another compiler's file is to take no more memory than it did, unless the flags ask for more. Where omc finds no
  // layout that small, the old one serves.
  const uint64_t old_size = graph.opaque->original->memory_size;
  if (options.plan.reuse_memory && !options.plan.max_memory) options.plan.max_memory = old_size;
  try {
    return lower_and_plan(std::move(graph), options, diagnostics);
  } catch (const Error&) {
    if (old_size > options.plan.max_memory.value_or(0)) throw;
  }
  options.load.memory = lift::Memory::Keep;
  options.plan.max_memory.reset();
  Diagnostics repeated;
  return lower_and_plan(load(repeated), options, repeated);
}

// The old plan beside the new one, under the same costs.
std::string comparison(om::Model before, const Built& built, const CompileOptions& options) {
  Diagnostics repeated;
  if (options.load.profile) {
    profile::apply(profile::Profile(*options.load.profile), before, repeated,
                   built.file.models.front().notes->overheads.launch_us);
  }
  std::string text = compare_plans(before, built.file.models.front(), options.plan.overheads);
  for (const std::string& note : built.notes) text += fmt::format("  note: {}\n", note);
  return text;
}

// The library that is being filled in stays as it is.
void add_missing_kernels(const CompileOptions& options, std::string_view library, Outputs& outputs) {
  const Path path = *options.dump / "missing_kernels.json";
  std::error_code absent;
  if (!std::filesystem::equivalent(path, options.load.kernel_library.value_or(""), absent)) outputs.add(path, library);
}

// Lowering picks the forms of omc's own ops. Those of another compiler stay as they are.
void refuse_newer_forms(const om::File& file, const CompileOptions& options) {
  const om::Model& model = file.models.front();
  const std::optional<Cann> target = options.cann_version ? options.cann_version : model.notes->cann_version;
  const std::optional<om::CannNeed> need = target ? om::greatest_need(model) : std::nullopt;
  if (!need || file.mobile || need->version <= *target) return;
  fail("{}: {}{} needs CANN {}, and omc cannot change that form; compile its source for {}, or raise --cann_version",
       printable(options.model.native()), need->op ? fmt::format("op {}: ", quote(model.ops[need->op].name)) : "",
       need->form, need->version_text(), name_of(*target));
}

void move_weights_out(om::File& file, Diagnostics& diagnostics) {
  om::Model& model = file.models.front();
  if (file.mobile) fail("--external_weight=1: a model for the {} keeps its weights inside", model.soc_version);
  if (model.foreign()) {
    fail(
        "--external_weight=1: a re-plan leaves the weights of another compiler's file where they are; drop the flag, "
        "or link the file in a description");
  }
  om::move_weights_out(model);
  if (om::weight_files_of(model).count == 0 || model.notes->cann_version >= Cann::V90) return;
  diagnostics.warn(
      "CANN 8.5 reads each external weight only once in a process. A second model that shares one, or a second load of "
      "this model, silently gets uninitialised memory. If you run CANN 9.0 or later, say so with --cann_version");
}

// Verifies the file, and returns its summary.
std::string proven_summary(const Built& built, const analysis::Survey& survey) {
  verify::Verdict verdict;
  std::string summary;
  run_both([&] { verdict = verify::verify(built.file, survey, {.notes = false}); },
           [&] { summary = report::compile_summary(survey, built.unlinked_count); });
  if (verdict.proven()) return summary;
  if (verdict.findings.empty() && !survey.obstacle.empty()) {
    fail("omc writes only what it can verify, and this model is beyond that; give it fewer gears or branches\n{}",
         survey.obstacle);
  }
  fail("the result did not pass verification, so nothing was written. This is a fault in omc; please report it\n{}",
       verdict.findings.empty() ? verdict.unchecked.front() : verdict.findings.front().message);
}

}  // namespace

Path output_path(Path output, bool mobile) {
  if (!output.has_filename() || output.filename() == "." || output.filename() == "..")
    fail("--output={} names a folder; add the model's name", quote(output.native()));
  if (output.extension() == ".om" || output.extension() == ".omc") output.replace_extension();
  return output += mobile ? ".omc" : ".om";
}

Compiled compile(const CompileOptions& options, Outputs& outputs, Diagnostics& diagnostics) {
  Built built = build(options, diagnostics);
  refuse_newer_forms(built.file, options);
  verify::check_binaries(built.file.models.front(), options.require_kernels, diagnostics);
  if (options.external_weights) timed("weights", [&] { move_weights_out(built.file, diagnostics); });
  const Path path = output_path(options.output, built.file.mobile);
  // Only the model may be replaced, and only by the result. The task list to keep may be, by the new one.
  for (const Path& input : built.files_read) {
    if (input != options.model) outputs.protect(input);
  }
  // Files are committed in this order, so an .om never appears before its weights.
  om::write_weight_files(built.file.models.front(), path, outputs);
  OutputFile& output = outputs.open(path);
  outputs.protect(options.model);
  std::optional<analysis::Survey> survey;
  std::string summary;
  const auto prove = [&] { return proven_summary(built, survey.emplace(built.file.models.front())); };
  run_both([&] { summary = timed("verify", prove); },
           [&] { timed("write", [&] { om::write_om(built.file, output); }); });
  if (options.dump) timed("reports", [&] { report::write_reports(built.file, *survey, *options.dump, outputs); });
  survey.reset();
  if (!built.missing_kernels.empty()) add_missing_kernels(options, built.missing_kernels, outputs);
  if (options.depfile) {
    if (options.keep_schedule) outputs.protect(built.files_read.emplace_back(*options.keep_schedule));
    outputs.add(*options.depfile, depfile_text(path, built.files_read));
  }
  const Path& written = output.close();
  if (built.foreign_original) timed("prove", [&] { require_same_dataflow(*built.foreign_original, written); });
  if (!built.parts.empty())
    timed("prove", [&] { require_same_dataflow(built.parts, written, built.file.models.front().weights); });
  if (built.foreign_original) {
    summary += comparison(*built.foreign_original, built, options);
  } else if (source_kind(options.model) == SourceKind::Compiled) {
    summary += comparison(std::move(om::read_om(options.model).models.front()), built, options);
  }
  if (built.foreign_original || !built.parts.empty()) {
    summary += "Every kernel provably reads the same data as before. The result is unconfirmed on hardware.\n";
  }
  return {std::move(built.file), written, fmt::format("Wrote {}\n{}", printable(path.native()), summary)};
}

}  // namespace omc::driver
