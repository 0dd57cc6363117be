// A kernel that adds into a buffer relies on the copies that fill it. The dataflow ties the buffer to their op, and the
// checks of order and memory make sure that the value is still there. This checks that the copies write the right one.
#include <algorithm>
#include <map>

#include "analysis/names.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

class FillCheck {
 public:
  explicit FillCheck(const Analysis& analysis) : model_(analysis.model), flow_(analysis.flow) {}

  // Why the buffer may not start with the fill's value; empty if it does.
  std::string fault_of(const Buffer& buffer, const Fill& fill) {
    const om::Op& op = model_.ops[buffer.op];
    const uint64_t size = fill.of_workspace ? buffer.bytes.size() : data_bytes(op.outputs[fill.port].desc);
    if (size == 0) return {};
    if (!buffer.cleared_by) return "it follows no copy that fills those bytes";
    const uint64_t start = model_.base_addr + buffer.bytes.begin;
    uint64_t done = 0;
    for (const ActorId writer : flow_.buffers[buffer.cleared_by].writers) {
      const TaskId task = flow_.actors[writer].task;
      const Boxed<om::CopyTask>& copy = model_.tasks[task].copy;
      if (!copy || copy->dst != start + done) break;
      if (done % fill.element.size() != 0 || !holds(copy->src - model_.weight_addr, copy->count, fill.element)) {
        return describe(model_, flow_, task) + " copies another value there";
      }
      done += copy->count;
    }
    return done >= size ? "" : fmt::format("the copies fill only the first {} of its {} bytes", done, size);
  }

 private:
  // Whether these bytes of the weights repeat `element`. Most fills share their source, which is then read once.
  bool holds(uint64_t offset, uint64_t size, const std::string& element) {
    uint64_t& proven = proven_[{offset, element}];
    if (size <= proven) return true;
    const ByteRange wanted = ByteRange::at(offset, size);
    const auto piece = std::find_if(model_.weights.begin(), model_.weights.end(), [&](const om::WeightPiece& other) {
      return ByteRange::at(other.offset, other.data.size()).contains(wanted);
    });
    if (piece == model_.weights.end() || wanted.size() != size) return false;
    if (piece->data.slice(offset - piece->offset, size) != Blob::repeated(element, size)) return false;
    proven = size;
    return true;
  }

  const om::Model& model_;
  const Dataflow& flow_;
  std::map<std::pair<uint64_t, std::string>, uint64_t> proven_;  // how many bytes from an offset repeat an element
};

}  // namespace

void check_fills(const Analysis& analysis, Findings& findings) {
  FillCheck check(analysis);
  for (const Buffer& buffer : analysis.flow.buffers) {
    const om::Op& op = analysis.model.ops[buffer.op];
    const Fill* fill = fill_of(op, buffer);
    const std::string fault = fill != nullptr ? check.fault_of(buffer, *fill) : "";
    if (fault.empty()) continue;
    findings.add(Check::Memory, [&] {
      return Finding{.message = fmt::format("op {} adds into {} at {}, but {}", quote(op.name), fill->target(),
                                            to_string(buffer.bytes), fault),
                     .tensors = {name_of(analysis.model, buffer)},
                     .bytes = buffer.bytes};
    });
  }
}

}  // namespace omc::verify
