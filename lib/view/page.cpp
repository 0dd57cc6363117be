#include "view/page.h"

#include "support/json_writer.h"
#include "support/text.h"
#include "view/frame.h"
#include "view/model_json.h"

namespace omc::view {
namespace {

using json::Layout;

void write_verdict(const verify::Verdict& verdict, json::Writer& out) {
  out.begin_object().key("findings").begin_array(Layout::Lines);
  for (const verify::Finding& finding : verdict.findings) {
    out.begin_object().field("check", name_of(finding.check)).field("message", finding.message);
    if (!finding.path.empty()) out.field("path", finding.path);
    out.field("fix", finding.fix).key("tasks").begin_array();
    for (const om::TaskId task : finding.tasks) out.value(task.index());
    out.end().key("tensors").begin_array();
    for (const std::string& tensor : finding.tensors) out.value(printable(tensor));
    out.end().end();
  }
  out.end().field("omitted", verdict.omitted).field("notes", verdict.notes).field("unchecked", verdict.unchecked).end();
}

// Only a `<` can end a script element or open a comment in it, and in JSON it occurs only inside strings.
void write_in_script(std::string_view json, OutputFile& output) {
  for (size_t at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
    output.write(json.substr(0, at));
    output.write("\\u003c");
    json.remove_prefix(at + 1);
  }
  output.write(json);
}

}  // namespace

void write_page(const om::File& file, const verify::Verdict& verdict, OutputFile& output) {
  json::Writer out;
  out.begin_object().key("verdict");
  write_verdict(verdict, out);
  out.key("models").begin_array();
  const analysis::Survey survey = verify::survey_of(file);
  for (const analysis::Run& run : survey.runs) write_model(run.analysis, run.path.name, out);
  for (size_t at = 1; at < file.models.size(); ++at) write_model(analysis::Analysis(file.models[at]), "", out);
  out.end().end();

  output.write(kBeforeData);
  write_in_script(out.take(), output);
  output.write(kAfterData);
}

}  // namespace omc::view
