#pragma once

#include "report/dump.h"
#include "report/listing.h"

// The parts of `omc dump`: which tasks it shows, and what it says besides them.
namespace omc::report {

IdVector<om::TaskId, bool> select_tasks(const analysis::Analysis& analysis, const DumpOptions& options);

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
