// The other checks take an HCCL task for a kernel that reads its inputs and writes its outputs and its workspace. This
// file has what it does beyond that. HCCL gets only the first address of each side and a count, which for most ops
// includes the padding, and some ops destroy their inputs.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/names.h"
#include "om/hccl.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

class HcclChecker {
 public:
  HcclChecker(const Analysis& analysis, Findings& findings)
      : analysis_(analysis), model_(analysis.model), flow_(analysis.flow), findings_(findings) {
    for (const Buffer& buffer : flow_.buffers) {
      if (buffer.kind != BufferKind::Constant && !buffer.bytes.empty()) starts_.push_back(buffer.bytes.begin);
    }
    std::sort(starts_.begin(), starts_.end());
  }

  void check(const Actor& actor) {
    const om::Op& op = model_.ops[actor.op];
    const om::HcclCall call = om::hccl_call(model_.tasks[actor.task], op);
    if (!call.has_record) doubt(actor, "its private_def is missing, or has a layout that omc does not know");
    if (call.has_handle) report(Check::Loader, actor, "names its group by a pointer of the process that compiled it");
    std::vector<om::Input> inputs = op.inputs;
    std::erase_if(inputs, [](const om::Input& input) { return !input.source || input.is_const; });
    check_side(actor, inputs, "input");
    check_side(actor, op.outputs, "output");
    if (!op.has_flag("_input_mutable")) return;
    for (const om::Input& input : op.inputs) {
      if (!input.source) continue;
      for (const BufferId id : flow_.buffers_of(input.source, input.port)) check_destroyed(actor, flow_.buffers[id]);
    }
  }

 private:
  template <typename Port>
  void check_side(const Actor& actor, const std::vector<Port>& ports, std::string_view side) {
    const bool moves_padding = om::moves_padding(model_.ops[actor.op]);
    for (size_t at = 0; at < ports.size(); ++at) {
      const ByteRange own = ByteRange::at(ports[at].offset, ports[at].desc.size);
      const ByteRange padded = ByteRange::at(own.begin, om::padded_for_hccl(ports[at].desc));
      if (at + 1 < ports.size() && ports[at + 1].offset != padded.end) {
        report(Check::Memory, actor,
               fmt::format("takes its {0}s as one block, so {0} {1} must lie at offset {2}, and not at {3}", side,
                           at + 1, padded.end, ports[at + 1].offset));
      }
      const auto next = std::lower_bound(starts_.begin(), starts_.end(), own.end);
      if (own.end > model_.zero_copy_start()) {
        doubt(actor,
              fmt::format("its {} {} lies in the zero-copy region, and HCCL may miss the caller's buffer", side, at));
      } else if (moves_padding && (padded.end > model_.memory_size || (next != starts_.end() && *next < padded.end))) {
        doubt(actor,
              fmt::format("HCCL also moves the padding of its {} {}, and those bytes are not its own", side, at));
      }
    }
  }

  void check_destroyed(const Actor& actor, const Buffer& buffer) {
    const std::string destroys = "destroys its input " + quote(name_of(model_, buffer));
    if (buffer.kind == BufferKind::Constant || !buffer.returned.empty()) {
      return report(Check::Memory, actor, destroys + ", which is a constant or a graph output");
    }
    const ActorId own = flow_.id_of(actor);
    for (const Read& read : buffer.readers) {
      if (read.actor == own || analysis_.before(read.actor, own)) continue;
      return report(Check::Dependency, actor,
                    fmt::format("{}, which {} may still need", destroys, describe(model_, flow_, read.actor)));
    }
  }

  void report(Check check, const Actor& actor, const std::string& what) {
    findings_.add_about(check, model_, flow_, actor.task, " " + what);
  }

  void doubt(const Actor& actor, std::string_view what) {
    if (++doubts_ > Verdict::kFindingsPerCheck) return;
    findings_.verdict.unchecked.push_back(fmt::format("{}: {}", describe(model_, flow_, actor.task), what));
  }

  const Analysis& analysis_;
  const om::Model& model_;
  const Dataflow& flow_;
  Findings& findings_;
  std::vector<uint64_t> starts_;  // of all buffers in the working memory, sorted
  size_t doubts_ = 0;
};

}  // namespace

void check_hccl(const Analysis& analysis, Findings& findings) {
  std::optional<HcclChecker> checker;  // most files need none
  for (const Actor& actor : analysis.flow.actors) {
    if (analysis.model.tasks[actor.task].type != om::TaskType::Hccl) continue;
    if (!checker) checker.emplace(analysis, findings);
    checker->check(actor);
  }
}

}  // namespace omc::verify
