#include "report/verdict.h"

#include <algorithm>

#include "om/forms.h"
#include "report/json_parts.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::report {
namespace {

using analysis::Role;
using verify::Finding;
using verify::Verdict;

std::string closing_line(const Verdict& verdict, const om::Model& model) {
  if (!verdict.findings.empty()) {
    return count_of(verdict.findings.size() + verdict.omitted, "problem") +
           (verdict.omitted == 0 ? "" : fmt::format(", {} of them not shown", verdict.omitted));
  }
  if (!verdict.unchecked.empty()) return "not verified: no problem was found, but the file could not be judged in full";
  const auto waits = std::count_if(model.tasks.begin(), model.tasks.end(),
                                   [](const om::Task& task) { return analysis::role_of(task.type) == Role::Wait; });
  std::vector<std::string> paths;
  if (verdict.gears > 0) paths.push_back(fmt::format("each of {}", count_of(verdict.gears, "gear")));
  if (verdict.conditions > 0)
    paths.push_back(fmt::format("every branch of {}", count_of(verdict.conditions, "run-time condition")));
  return fmt::format("verified: {} on {} with {}; no deadlock, lost dependency or memory race{}",
                     count_of(model.tasks.size(), "task"), count_of(model.stream_num, "stream"),
                     count_of(static_cast<uint64_t>(waits), "event pair"),
                     paths.empty() ? "" : " in " + join(paths, " and "));
}

void write_finding(json::Writer& out, const Finding& finding, const om::Model& model) {
  out.begin_object().field("check", name_of(finding.check)).field("message", finding.message);
  optional_field(out, "fix", finding.fix);
  optional_field(out, "path", finding.path);
  out.key("tasks").begin_array();
  for (const om::TaskId id : finding.tasks) {
    const om::Task& task = model.tasks[id];
    out.begin_object().field("index", id.index()).field("type", om::name_of(om::stored_type(model, task)));
    out.field("stream", task.stream.index());
    if (task.op && analysis::role_of(task.type) == Role::Work) out.field("op", model.ops[task.op].name);
    out.end();
  }
  out.end().field("tensors", finding.tensors);
  if (finding.bytes) out.field("bytes", std::vector{finding.bytes->begin, finding.bytes->end});
  out.end();
}

}  // namespace

std::string verdict_text(const Verdict& verdict, const om::Model& model, const std::string& shown) {
  std::string text;
  for (const Finding& finding : verdict.findings) {
    text += fmt::format("{}: {}\n", name_of(finding.check), finding.message);
    if (!finding.fix.empty()) text += fmt::format("  fix: {}\n", finding.fix);
  }
  for (const std::string& item : verdict.unchecked) text += fmt::format("not checked: {}\n", item);
  for (const std::string& note : verdict.notes) text += fmt::format("note: {}\n", note);
  return text + fmt::format("{}: {}\n", printable(shown), closing_line(verdict, model));
}

std::string verdict_json(const Verdict& verdict, const om::Model& model) {
  json::Writer out;
  out.begin_object().field("omc_verify", kFormatVersion);
  out.field("result", verdict.proven() ? "verified" : verdict.findings.empty() ? "unchecked" : "problems");
  out.key("findings").begin_array();
  for (const Finding& finding : verdict.findings) write_finding(out, finding, model);
  out.end().field("omitted_findings", verdict.omitted);
  write_lines(out, "unchecked", verdict.unchecked);
  write_lines(out, "notes", verdict.notes);
  return out.end().take();
}

}  // namespace omc::report
