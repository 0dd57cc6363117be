#pragma once

#include <string>
#include <string_view>

#include "analysis/dataflow.h"
#include "om/ports.h"

// What things are called in reports and messages.
namespace omc::analysis {

// Names are as in the file: pass them through quote() or printable() before they reach a terminal.

using om::tensor_name;
// A tensor's name, or "op:ws0".
std::string name_of(const om::Model& model, const Buffer& buffer);
// The op's name. A declared launch, or one of several tasks of an op, is "op/launch name" or "op/#position".
std::string name_of(const om::Model& model, const Dataflow& flow, const Actor& actor);
std::string_view name_of(BufferKind kind);

// These are for messages, and safe to print.

// "bytes [512, 1056)".
std::string to_string(ByteRange bytes);
// "'conv1' (task 4, stream 1)", "the wait for event 3 (task 7, stream 0)".
std::string describe(const om::Model& model, const Dataflow& flow, TaskId task);
// The same; a member is "member 'act' (task 4, stream 1)".
std::string describe(const om::Model& model, const Dataflow& flow, ActorId actor);

}  // namespace omc::analysis
