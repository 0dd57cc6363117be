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

class Overview {
 public:
  Overview(const om::File& file, size_t position, const analysis::Survey& survey, const Sink& sink)
      : file_(file), position_(position), survey_(survey), model_(survey.model), sink_(sink) {}

  void write() {
    fact("name", printable(model_.name));
    fact("written by", writer_of(file_, model_));
    fact("soc_version", model_.soc_version.empty() ? "(none)" : printable(model_.soc_version));
    fact("stream_num", std::to_string(model_.stream_num));
    fact("event_num", std::to_string(model_.event_num));
    fact("notify_num", std::to_string(model_.notify_num));
    fact("memory_size", exact_size(model_.memory_size));
    fact("weight_size", exact_size(model_.weight_size));
    if (const om::WeightFiles files = om::weight_files_of(model_); files.count > 0) {
      fact("external",
           fmt::format("{} of that, as {} in weight/", byte_size(files.bytes), count_of(files.count, "file")));
    }
    fact("contents", fmt::format("{}, {}, {}", count_of(model_.ops.size(), "op"), count_of(model_.tasks.size(), "task"),
                                 count_of(model_.kernels.size(), "stored kernel")));
    if (model_.notes && !model_.notes->unlinked_kernels.empty()) {
      fact("unlinked", count_of(om::count_unlinked(model_), "kernel") + ": the file cannot run on a device");
    }
    if (!survey_.obstacle.empty()) fact("not followed", survey_.obstacle);
    for (const std::string& defect : model_.defects) fact("defect", printable(defect));
    for (const om::UnknownField& field : om::unknown_fields(model_)) {
      fact("unknown", fmt::format("field {} of {}, {}", field.number, field.message, count_of(field.count, "time")));
    }
    write_tensors("inputs", list_inputs(model_));
    write_tensors("outputs", list_outputs(model_));
    dump_gears(survey_, sink_);
    line("\npartitions");
    for (const om::Partition& partition : file_.partitions) {
      if (partition.model == position_) line("  {:<20}{}", partition.name, exact_size(partition.data.size()));
    }
  }

 private:
  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    sink_(fmt::format(format, std::forward<Args>(args)...) + "\n");
  }
  void fact(std::string_view label, std::string_view text) { line("{:<13}{}", label, text); }

  void write_tensors(std::string_view title, const std::vector<ListedTensor>& tensors) {
    line("\n{}", title);
    for (const ListedTensor& tensor : tensors) {
      std::string origin = tensor.layout.empty() ? "" : ", in " + printable(tensor.layout);
      if (!tensor.source.empty()) origin += ", the output of " + printable(tensor.source);
      line("  {}  {}  {} B at offset {}{}", printable(tensor.name), tensor.type, tensor.bytes.value_or(0),
           tensor.offset, origin);
      for (const std::string& settings : aipp_lines(tensor.aipp)) line("    AIPP{}", settings);
    }
  }

  const om::File& file_;
  size_t position_;
  const analysis::Survey& survey_;
  const om::Model& model_;
  const Sink& sink_;
};

}  // namespace

void dump_overview(const om::File& file, size_t position, const analysis::Survey& survey, const Sink& sink) {
  Overview(file, position, survey, sink).write();
}

}  // namespace omc::report
