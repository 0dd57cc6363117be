// The lines that open a dump: what the model is, and what goes in and comes out.
#include "om/unknown_fields.h"
#include "om/unlinked.h"
#include "om/weight_files.h"
#include "report/dump_parts.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::report {
namespace {

std::string exact_size(uint64_t bytes) {
  return bytes < 1024 ? byte_size(bytes) : fmt::format("{} B ({})", bytes, byte_size(bytes));
}

// " name=value" for each setting that is not 0 or false, on as many lines as they need.
std::vector<std::string> aipp_lines(const Attrs& settings) {
  constexpr size_t kWidth = 100;
  std::vector<std::string> lines;
  const auto add = [&]<typename T>(const Attr& setting, const T* value) {
    if (value == nullptr || *value == T()) return;
    const std::string text = printable(fmt::format(" {}={}", setting.name, *value));
    if (lines.empty() || lines.back().size() + text.size() > kWidth) lines.emplace_back();
    lines.back() += text;
  };
  for (const Attr& setting : settings) {
    add(setting, std::get_if<int64_t>(&setting.value));
    add(setting, std::get_if<float>(&setting.value));
    add(setting, std::get_if<bool>(&setting.value));
    add(setting, std::get_if<std::string>(&setting.value));
  }
  return lines;
}

std::string writer_of(const om::File& file, const om::Model& model) {
  if (!model.foreign()) return "omc";
  const std::string planner = model.notes ? ", planned again by omc" : "";
  if (const auto* version = find_attr<std::string>(model.attrs, "atc_version"))
    return "atc " + printable(*version) + planner;
  return (file.mobile ? "a Kirin toolchain" : "a tool that left no version") + planner;
}

void write_tensors(std::string_view title, const std::vector<ListedTensor>& tensors, const Sink& sink) {
  sink.line("\n{}", title);
  for (const ListedTensor& tensor : tensors) {
    std::string origin = tensor.layout.empty() ? "" : ", in " + printable(tensor.layout);
    if (!tensor.source.empty()) origin += ", the output of " + printable(tensor.source);
    sink.line("  {}  {}  {} B at offset {}{}", printable(tensor.name), tensor.type, tensor.bytes.value_or(0),
              tensor.offset, origin);
    for (const std::string& settings : aipp_lines(tensor.aipp)) sink.line("    AIPP{}", settings);
  }
}

}  // namespace

void dump_overview(const om::File& file, size_t position, const analysis::Survey& survey, const Sink& sink) {
  const om::Model& model = survey.model;
  const auto fact = [&](std::string_view label, std::string_view text) { sink.line("{:<13}{}", label, text); };
  fact("name", printable(model.name));
  fact("written by", writer_of(file, model));
  fact("soc_version", model.soc_version.empty() ? "(none)" : printable(model.soc_version));
  fact("stream_num", std::to_string(model.stream_num));
  fact("event_num", std::to_string(model.event_num));
  fact("notify_num", std::to_string(model.notify_num));
  fact("memory_size", exact_size(model.memory_size));
  fact("weight_size", exact_size(model.weight_size));
  if (const om::WeightFiles files = om::weight_files_of(model); files.count > 0) {
    fact("external",
         fmt::format("{} of that, as {} in weight/", byte_size(files.bytes), count_of(files.count, "file")));
  }
  fact("contents", fmt::format("{}, {}, {}", count_of(model.ops.size(), "op"), count_of(model.tasks.size(), "task"),
                               count_of(model.kernels.size(), "stored kernel")));
  if (model.notes && !model.notes->unlinked_kernels.empty()) {
    fact("unlinked", count_of(om::count_unlinked(model), "kernel") + ": the file cannot run on a device");
  }
  if (!survey.obstacle.empty()) fact("not followed", survey.obstacle);
  for (const std::string& defect : model.defects) fact("defect", printable(defect));
  for (const om::UnknownField& field : om::unknown_fields(model)) {
    fact("unknown", fmt::format("field {} of {}, {}", field.number, field.message, count_of(field.count, "time")));
  }
  write_tensors("inputs", list_inputs(model), sink);
  write_tensors("outputs", list_outputs(model), sink);
  dump_gears(survey, sink);
  sink.line("\npartitions");
  for (const om::Partition& partition : file.partitions) {
    if (partition.model == position) sink.line("  {:<20}{}", partition.name, exact_size(partition.data.size()));
  }
}

}  // namespace omc::report
