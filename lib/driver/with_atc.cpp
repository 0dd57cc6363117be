#include "driver/with_atc.h"

#include <utility>

#include "analysis/analysis.h"
#include "atc/with_pieces.h"
#include "driver/depfile.h"
#include "lift/understood.h"
#include "onnx/gear_flags.h"
#include "report/reports.h"
#include "support/file_kind.h"
#include "support/text.h"
#include "verify/verify.h"

namespace omc::driver {
namespace {

// atc may read data that omc refuses, such as a link out of the model's folder, and the cache would miss their changes.
void note_external_data(const Path& path, atc::Job& job) {
  try {
    const onnx_import::Model model = onnx_import::parse_model(path);
    job.also_reads = model.data_files;
    for (const onnx_import::StoredTensor& tensor : model.graph.initializers) {
      if (!tensor.problem.empty()) job.not_cached_because = tensor.problem;
    }
  } catch (const Error& error) {
    job.not_cached_because = error.what();
  }
}

// Only planning can meet a cap, follow annotations or keep a schedule.
void refuse_caps(const CompileOptions& options, std::string_view reason) {
  const std::pair<bool, const char*> caps[] = {
      {options.plan.max_streams.has_value(), "--max_streams"},
      {options.plan.max_events.has_value(), "--max_events"},
      {options.plan.max_tasks_per_stream.has_value(), "--max_tasks_per_stream"},
      {options.plan.max_memory.has_value(), "--max_memory"},
      {options.load.annotations.has_value(), "--annotations"},
      {options.keep_schedule.has_value(), "--keep_schedule"}};
  for (const auto& [given, flag] : caps) {
    if (given) fail("{} cannot apply, since omc cannot re-plan atc's result; drop the flag\n{}", flag, reason);
  }
}

// One run of atc on the user's own files, with the user's own flags.
class WholeModel {
 public:
  WholeModel(CompileOptions options, atc::Runner& runner, Outputs& outputs, Diagnostics& diagnostics)
      : options_(std::move(options)),
        runner_(runner),
        outputs_(outputs),
        diagnostics_(diagnostics),
        single_ops_(runner.flags().contains("singleop")),
        name_(single_ops_ ? "" : options_.model.stem()),
        destination_(single_ops_ ? options_.output / "" : output_path(options_.output, false).replace_extension()) {}

  Compiled run() && {
    folder_ = runner_.run({job()}, diagnostics_).front();
    runner_.correct_files_read(files_read_);
    for (const Path& input : files_read_) outputs_.protect(input);
    const std::optional<std::string> obstacle = obstacle_to_planning();
    Compiled compiled = obstacle ? copied(*obstacle) : replanned();
    for (const Path& file : atc::files_at(folder_)) {
      if (file != model_path_) copy(file, compiled.summary);
    }
    return compiled;
  }

 private:
  atc::Job job() {
    atc::Job job{
        .title = single_ops_ ? "the single ops" : "the whole model", .flags = runner_.flags(), .output = name_};
    job.flags.erase("output");
    const std::string chip = job.flags.try_emplace("soc_version", kDefaultSoc).first->second;
    if (!options_.model.empty()) job.flags["model"] = options_.model;
    if (!single_ops_ && job.flags.try_emplace("framework", "5").first->second == "5") {
      note_external_data(options_.model, job);
    }
    if (const onnx_import::InterfaceFlags& interface = options_.load.interface; !interface.dims.empty()) {
      const onnx_import::InterfaceFlags spelled =
          onnx_import::with_dims_spelled_out(onnx_import::parse_model(options_.model).graph, interface);
      job.flags["input_shape"] = spelled.input_shape;
      if (!spelled.dynamic_dims.empty()) job.flags["dynamic_dims"] = spelled.dynamic_dims;
    }
    job.check = [this, chip](const Path& folder) { check(folder, chip); };
    return job;
  }

  // atc adds the host's name to that of a model with dynamic shapes, and writes one file for each single op. What
  // --save_original_model leaves is the graph before compilation.
  void check(const Path& folder, const std::string& chip) {
    for (const Path& path : atc::files_at(folder)) {
      if ((path.extension() != ".om" && path.extension() != ".omc") || path.stem() == name_ + "_original") continue;
      om::File file = atc::read_result(path, chip);
      if (!model_path_.empty()) continue;
      model_path_ = path;
      model_ = std::move(file);
    }
    if (model_path_.empty()) fail("it wrote no .om file");
  }

  std::optional<std::string> obstacle_to_planning() const {
    if (single_ops_) return "a single op has nothing to plan";
    try {
      lift::check_liftable(model_);
      return std::nullopt;
    } catch (const Error& error) {
      return join(error.messages(), "; ");
    }
  }

  // atc has done what the flags about the source ask for.
  Compiled replanned() const {
    CompileOptions options = options_;
    options.model = model_path_;
    options.external_weights = false;
    options.output = destination_of(model_path_);
    options.load = {.profile = options_.load.profile, .annotations = options_.load.annotations, .atc = &runner_};
    return compile(options, outputs_, diagnostics_);
  }

  Compiled copied(const std::string& obstacle) {
    refuse_caps(options_, obstacle);
    const analysis::Survey survey = verify::survey_of(model_);
    const verify::Verdict verdict = verify::verify(model_, survey, {.cann_version = options_.cann_version});
    if (!verdict.findings.empty()) fail("atc's result: {}", verdict.findings.front().message);
    std::string summary;
    const Path written = copy(model_path_, summary);
    summary += fmt::format("  note: this is atc's file, not re-planned: {}\n", obstacle);
    for (const std::string& part : verdict.unchecked) summary += fmt::format("  not verified: {}\n", part);
    if (options_.dump) report::write_reports(model_, survey, *options_.dump, outputs_);
    if (options_.depfile) outputs_.add(*options_.depfile, depfile_text(destination_of(model_path_), files_read_));
    return {model_, written, summary};
  }

  // Returns the temporary path of the copy.
  Path copy(const Path& file, std::string& summary) const {
    const Path destination = destination_of(file);
    OutputFile& output = outputs_.open(destination);
    output.write(Blob::whole_file(file));
    if (file.parent_path() == folder_) summary += fmt::format("Wrote {}\n", printable(destination.native()));
    return output.close();
  }

  // Where atc would have put the file if it had been given the user's --output.
  Path destination_of(const Path& file) const {
    const Path relative = file.lexically_relative(folder_);
    if (relative.has_parent_path() || !relative.native().starts_with(name_))
      return destination_.parent_path() / relative;
    return destination_.native() + relative.native().substr(name_.size());
  }

  const CompileOptions options_;
  atc::Runner& runner_;
  Outputs& outputs_;
  Diagnostics& diagnostics_;
  const bool single_ops_;
  const std::string name_;  // atc names the model after its output, and omc's results do not depend on --output
  const Path destination_;  // without a suffix
  Path folder_;             // of atc's files
  Path model_path_;         // the first .om among them
  om::File model_;
  std::vector<Path> files_read_;
};

}  // namespace

Compiled compile_with_atc(CompileOptions options, atc::Runner& runner, Outputs& outputs, Diagnostics& diagnostics) {
  const std::optional<std::string> flag = atc::uncut_flag(runner.flags());
  if (!flag && source_kind(options.model) != SourceKind::Onnx) {
    diagnostics.warn("ignoring --atc and atc's own flags: atc reads neither descriptions nor .om files");
    return compile(options, outputs, diagnostics);
  }
  LoadOptions& load = options.load;
  if (!load.plugins.empty() || load.plan_cache || load.kernel_library) {
    try {
      if (flag) throw atc::CannotCut(Error("omc cannot cut a model that is compiled with " + *flag));
      output_path(options.output, false);  // a mistake in it shows before atc has run for minutes
      load.atc = &runner;
      return compile(options, outputs, diagnostics);
    } catch (const atc::CannotCut& reason) {
      diagnostics.warn("the model goes to atc whole, so plugins and the kernel library are not used: {}",
                       join(reason.messages(), "\n"));
    }
  }
  return WholeModel(std::move(options), runner, outputs, diagnostics).run();
}

}  // namespace omc::driver
