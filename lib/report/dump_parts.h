#pragma once

#include "analysis/survey.h"
#include "report/json_parts.h"

// What `omc dump` says besides the tasks of each stream.
namespace omc::report {

// `survey` is of the model at that position in the file.
void dump_overview(const om::File& file, size_t position, const analysis::Survey& survey, const Sink& sink);

// Each gear with the shapes of its inputs and outputs. Nothing for a model without gears.
void dump_gears(const analysis::Survey& survey, const Sink& sink);
// The labels, jumps and activations, and the tasks that no path runs.
void dump_jumps(const analysis::Survey& survey, bool with_idle_tasks, const Sink& sink);

// Such as ", marks label 3"; empty for other tasks than those of control flow. `launch` is the task's position among
// those of its op.
std::string targets_text(const om::Model& model, const om::Task& task, size_t launch);

}  // namespace omc::report
