#pragma once

#include <string>
#include <string_view>

#include "analysis/dataflow.h"
#include "om/file.h"

// The list of what omc understands in another compiler's file. Anything else is pinned or refused, never guessed at.
namespace omc::lift {

// Throws an Error with every reason why the file cannot be planned again. A file that passes also passes verify.
void check_liftable(const om::File& file);

// The first attribute of the op or its tensors that may concern memory and that omc does not know; empty if none.
std::string unknown_memory_attr(const om::Op& op);
// The same for streams and synchronisation.
std::string unknown_stream_attr(const om::Op& op);
// Names an attribute or a field that may hold the address of any tensor, so that none may move; empty if there is none.
std::string unknown_model_part(const om::Model& model);

// Whether atc made it with --singleop.
bool is_single_op_model(const om::Model& model);
// Whether its inputs must lie end to end.
bool has_continuous_inputs(const om::Op& op);
bool is_event_op(const om::Op& op);
bool runs_on_ai_cpu(const om::Task& task);

}  // namespace omc::lift
