#pragma once

#include "om/model.h"
#include "support/json_writer.h"

namespace omc::view {

// One model as page/model.js reads it; the format is private to the page. Times are modelled microseconds, names are
// printable, and tasks and buffers are referred to by position. Takes any model that the reader returns.
void write_model(const om::Model& model, json::Writer& out);

}  // namespace omc::view
