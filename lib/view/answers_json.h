#pragma once

#include "explain/answers.h"
#include "report/sink.h"

namespace omc::view {

// What `omc explain` would say, as page/model.js reads it, into the open object of a model.
void write_answers(const explain::Answers& answers, report::JsonReport& out);

}  // namespace omc::view
