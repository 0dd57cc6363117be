// A link renames ops, moves weights and stores binaries anew. So writers are compared by name, and constants and code
// by their digests, which takes reading the weights. A model with gears or branches is compared path by path.
#include "lift/part_proof.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/actors.h"
#include "analysis/ordering.h"
#include "analysis/survey.h"
#include "lift/paper_memory.h"
#include "om/forms.h"
#include "om/weight_files.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::lift {
namespace {

using om::OpId;

struct Launch {
  const om::Task* task = nullptr;
  OpId op;
  std::vector<Pieces> reads;
};

// By the op's name, in order. A SuperKernel's members count one by one.
using Launches = std::map<std::string, std::vector<Launch>>;

// A copy is no launch here, so that adding one changes nothing.
Launches run_on_paper(const om::Model& model) {
  const analysis::Dataflow flow = analysis::find_actors(model);
  const analysis::Ordering order(model);
  PaperMemory memory(model);
  Launches launches;
  const auto add = [&](const analysis::Actor& actor, bool touches_memory) {
    std::vector<Launch>& of_op = launches[model.ops[actor.op].name];
    of_op.resize(std::max<size_t>(of_op.size(), actor.launch + 1));
    of_op[actor.launch] = {&model.tasks[actor.task], actor.op};
    if (touches_memory) of_op[actor.launch].reads = memory.run(actor).reads;
  };
  for (const om::TaskId id : order.run_order()) {
    const om::Task& task = model.tasks[id];
    if (!flow.actor_of[id]) continue;
    if (task.copy) memory.hand_on(*task.copy);
    if (!task.kernel) continue;
    add(flow.actors[flow.actor_of[id]], flow.members_of(id).empty());
    for (const analysis::Actor& member : flow.members_of(id)) add(member, true);
  }
  return launches;
}

// Another compiler's kernel that updates a tensor in place may write only a part of it, or write through its input.
std::vector<std::pair<size_t, size_t>> outputs_on_inputs(const om::Op& op) {
  std::vector<std::pair<size_t, size_t>> pairs;
  for (size_t output = 0; op.foreign() && output < op.outputs.size(); ++output) {
    if (analysis::data_bytes(op.outputs[output].desc) == 0) continue;
    for (size_t at = 0; at < op.inputs.size(); ++at) {
      const om::Input& input = op.inputs[at];
      const bool is_in_memory = input.source && !input.is_const && analysis::data_bytes(input.desc) > 0;
      if (is_in_memory && input.offset == op.outputs[output].offset) pairs.emplace_back(output, at);
    }
  }
  return pairs;
}

// A model with its run, and the digests that have been asked of it.
class Traced {
 public:
  explicit Traced(const om::Model& traced) : model(traced), launches(run_on_paper(traced)) {
    for (const om::StoredKernel& kernel : model.kernels) binaries_.emplace(kernel.name, &kernel.binary);
  }

  const std::string& constant(const Piece& piece) {
    std::string& digest = constants_[{piece.offset, piece.size}];
    if (digest.empty() && !weights_.empty()) digest = sha256(weights_.slice(piece.offset, piece.size));
    return digest;
  }

  // omc writes the arguments of its own kernels anew, in the form that the target loads. `verify` checks those.
  std::string code(const Launch& launch) {
    const om::Op& op = model.ops[launch.op];
    const om::KernelTask& kernel = *launch.task->kernel;
    const std::optional<uint32_t> tiling = om::tiling_of(op, *launch.task);
    std::string text = tiling ? fmt::format("{} {}", model.tilings[*tiling].key, model.tilings[*tiling].data) : "";
    if (op.foreign())
      text += fmt::format(" {} {} {} {}", name_of(launch.task->type), kernel.block_dim, kernel.args.size(),
                          kernel.args_format);
    if (op.parent || (!op.kernel && !op.declares_launches)) return text;
    const std::string& stored = op.declares_launches ? kernel.name : op.kernel->name;
    const auto binary = binaries_.find(stored);
    if (binary == binaries_.end()) return text;
    std::string& digest = code_digests_[binary->second];
    if (digest.empty()) digest = sha256(*binary->second);
    const bool has_own_symbol = !op.declares_launches && !op.kernel->symbol.empty();
    return text + fmt::format(" {} {}", digest, has_own_symbol ? op.kernel->symbol : stored);
  }

  const om::Model& model;
  const Launches launches;

 private:
  std::map<std::string_view, const Blob*> binaries_;
  std::map<const Blob*, std::string> code_digests_;
  Blob weights_ = om::weights_of(model);
  std::map<std::pair<uint64_t, uint64_t>, std::string> constants_;
};

class Comparison {
 public:
  Comparison(const graph::Part& part, Traced& before, Traced& whole) : part_(part), before_(before), whole_(whole) {}

  std::string first_difference() {
    for (const auto& [name, launches] : before_.launches) {
      const auto found = whole_.launches.find(part_.prefix + name);
      if (found == whole_.launches.end() && part_.is_cut) continue;
      const std::string op = "op " + quote(part_.prefix + name);
      if (found == whole_.launches.end() || found->second.size() != launches.size()) return op + " has other launches";
      for (size_t at = 0; at < launches.size(); ++at) {
        const Launch& was = launches[at];
        const Launch& is = found->second[at];
        if (was.task == nullptr && is.task == nullptr) continue;  // a copy among the op's tasks
        if (was.task == nullptr || is.task == nullptr || before_.code(was) != whole_.code(is))
          return op + " runs other code";
        const auto same = [&](const auto& a, const auto& b) { return same_bytes(a, b); };
        if (!std::equal(was.reads.begin(), was.reads.end(), is.reads.begin(), is.reads.end(), same))
          return op + " reads other data";
        if (outputs_on_inputs(before_.model.ops[was.op]) != outputs_on_inputs(whole_.model.ops[is.op]))
          return op + " does not update the same inputs in place";
      }
    }
    return {};
  }

 private:
  // Walks both lists side by side. An input of the part is one piece, but the whole may have joined it from several.
  bool same_bytes(Pieces was, Pieces is) {
    size_t next = 0;
    for (Piece& old : was) {
      while (old.size > 0) {
        if (next == is.size()) return false;
        const uint64_t size = std::min(old.size, is[next].size);
        if (!same_front(old, is[next], size)) return false;
        for (Piece* piece : {&old, &is[next]}) {
          piece->offset += size;
          piece->size -= size;
        }
        if (is[next].size == 0) ++next;
      }
    }
    return std::all_of(is.begin() + static_cast<ptrdiff_t>(next), is.end(),
                       [](const Piece& rest) { return rest.size == 0; });
  }

  // Compares the first `size` bytes of each.
  bool same_front(Piece was, Piece is, uint64_t size) {
    was.size = is.size = size;
    if (was.is_constant) return is.is_constant && before_.constant(was) == whole_.constant(is);
    if (!was.writer) return true;  // the part left these bytes undefined
    const om::Op& writer = before_.model.ops[was.writer];
    const std::string_view new_writer = is.writer ? std::string_view(whole_.model.ops[is.writer].name) : "";
    if (writer.kind() != om::OpKind::Input) {
      return new_writer == part_.prefix + writer.name && is.port == was.port && is.offset == was.offset;
    }
    // An input must be defined, come from outside the part, and be the same bytes for each of its readers.
    const bool is_inside = new_writer.starts_with(part_.prefix) &&
                           before_.launches.contains(std::string(new_writer.substr(part_.prefix.size())));
    const std::string source =
        is.is_constant ? whole_.constant(is) : fmt::format("{} {} {}", new_writer, is.port, is.offset);
    return (is.is_constant || (is.writer && !is_inside)) &&
           inputs_.try_emplace({was.writer, was.offset, was.size}, source).first->second == source;
  }

  const graph::Part& part_;
  Traced& before_;
  Traced& whole_;
  std::map<std::tuple<OpId, uint64_t, uint64_t>, std::string> inputs_;
};

const std::string& switch_name(const om::Model& model, const analysis::Choice& choice) {
  return model.ops[model.tasks[choice.stretches.front().jump].op].name;
}

// Gives what a part runs on one path of the whole.
class PartRuns {
 public:
  explicit PartRuns(const om::Model& part) : survey_(part) {
    if (!survey_.paths) traced_.emplace(part);
    for (const analysis::Run& run : survey_.runs) {
      for (const analysis::Choice& choice : run.path.choices)
        switches_.emplace(choice.condition, switch_name(part, choice));
    }
  }

  // `taken` has the index that each switch of the whole takes, by its name. Null if the part does not run.
  Traced* on(const graph::Part& part, const Traced& whole, std::optional<uint32_t> gear,
             const std::map<std::string, uint32_t>& taken) {
    const std::string& prefix = part.prefix;
    if (!survey_.paths) {
      const Launches& own = traced_->launches;
      const bool always_runs = !gear && taken.empty();
      return always_runs || own.empty() || whole.launches.contains(prefix + own.begin()->first) ? &*traced_ : nullptr;
    }
    if (!survey_.model.gears && !taken.contains(prefix + switches_.begin()->second)) return nullptr;
    const auto choose = [&](analysis::ConditionId condition) {
      const auto found = taken.find(prefix + switches_.at(condition));
      return found == taken.end() ? 0 : found->second;
    };
    projection_ = survey_.paths->project(survey_.paths->walk(survey_.model.gears ? gear : std::nullopt, choose));
    return &traced_.emplace(projection_.model);
  }

 private:
  const analysis::Survey survey_;
  std::map<analysis::ConditionId, std::string> switches_;
  analysis::Projection projection_;
  std::optional<Traced> traced_;
};

}  // namespace

std::string first_difference_from_parts(const std::vector<graph::Part>& parts, const om::Model& whole) {
  const analysis::Survey survey(whole);
  std::map<const om::Model*, PartRuns> runs_of;
  std::set<const graph::Part*> compared;
  for (const analysis::Run& run : survey.runs) {
    Traced linked(run.analysis.model);
    std::map<std::string, uint32_t> taken;
    for (const analysis::Choice& choice : run.path.choices) taken.emplace(switch_name(whole, choice), choice.index);
    for (const graph::Part& part : parts) {
      PartRuns& runs = runs_of.try_emplace(part.model.get(), *part.model).first->second;
      Traced* before = runs.on(part, linked, run.path.gear, taken);
      if (before == nullptr) continue;
      compared.insert(&part);
      if (std::string difference = Comparison(part, *before, linked).first_difference(); !difference.empty())
        return difference;
    }
  }
  for (const graph::Part& part : parts) {
    if (!compared.contains(&part)) return fmt::format("the ops of {} have other launches", quote(part.prefix));
  }
  return {};
}

}  // namespace omc::lift
