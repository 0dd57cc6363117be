#pragma once

#include "explain/answers.h"
#include "support/json_writer.h"

namespace omc::view {

// What `omc explain` would say, as page/model.js reads it, into the open object of a model.
void write_answers(const explain::Answers& answers, json::Writer& out);

}  // namespace omc::view
