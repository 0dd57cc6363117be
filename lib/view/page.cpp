#include "view/page.h"

#include "support/text.h"
#include "view/frame.h"
#include "view/model_json.h"

namespace omc::view {
namespace {

void write_verdict(const verify::Verdict& verdict, report::JsonReport& out) {
  out.key("verdict").begin_object();
  out.rows("findings", verdict.findings, [&](const verify::Finding& finding) {
    out.field("check", name_of(finding.check)).field("message", finding.message);
    out.optional_field("path", finding.path);
    out.field("fix", finding.fix);
    out.values("tasks", finding.tasks, &om::TaskId::index);
    out.values("tensors", finding.tensors, printable);
  });
  out.field("omitted", verdict.omitted).field("notes", verdict.notes).field("unchecked", verdict.unchecked).end();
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
  output.write(kBeforeData);
  report::JsonReport out([&](std::string_view json) { write_in_script(json, output); });
  write_verdict(verdict, out);
  out.key("models").begin_array();
  const analysis::Survey survey = verify::survey_of(file);
  for (const analysis::Run& run : survey.runs) write_model(run.analysis, run.path.name, out);
  for (size_t at = 1; at < file.models.size(); ++at) write_model(analysis::Analysis(file.models[at]), "", out);
  out.end();
  out.finish();
  output.write(kAfterData);
}

}  // namespace omc::view
