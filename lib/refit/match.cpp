// Tries, for each reader, the recipes of the nodes behind it. Then it accepts the treatments that were found whole, and
// judges what is left over on both sides: constants with no recipe, and changed uses with no constant.
#include "refit/match.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "refit/produce.h"
#include "refit/workers.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::refit {
namespace {

bool holds(const Blob& stored, std::string_view bytes) {
  bool equal = true;
  stored.stream([&](std::string_view piece) {
    equal = equal && bytes.starts_with(piece);
    bytes.remove_prefix(piece.size());
  });
  return equal;
}

std::string tensor_names(const std::vector<const Recipe*>& recipes, bool only_changed) {
  std::vector<std::string> names;
  for (const Recipe* recipe : recipes) {
    for (const Use* use : recipe->ingredients()) {
      const bool listed = std::find(names.begin(), names.end(), use->name) != names.end();
      if (!listed && (use->changed || !only_changed)) names.push_back(use->name);
    }
  }
  return list_names(std::move(names));
}

std::string describe(const Use& use) {
  if (use.node == nullptr) return quote(use.name) + ", an output of the model,";
  return fmt::format("{}, input {} of node {} ({}),", quote(use.name), use.input, quote(use.node->name),
                     printable(use.node->op));
}

// atc rewrites most single numbers, such as a divisor, so other bytes in their place prove nothing. These it keeps.
bool is_kept_number(const Use& use) { return is_any_of(*use.node, {"Clip", "PRelu"}); }

// A square matrix that equals its own transpose, such as zeros, does not show which of the two atc has stored. One pair
// of elements rules that out for almost any other matrix. atc is known to keep the order of a convolution's filter.
bool may_be_symmetric(const Use& use) {
  if (!use.shape || is_any_of(*use.node, {"Conv", "ConvTranspose"})) return false;
  Shape dims = *use.shape;
  std::erase(dims, 1);
  if (dims.size() != 2 || dims[0] != dims[1]) return false;
  const Blob& data = use.before->data;
  const uint64_t width = data.size() / use.elements();
  return data.slice(width, width) == data.slice(width * static_cast<uint64_t>(dims[0]), width);
}

bool is_zero(const Blob& data) { return data == Blob::zeros(data.size()); }

// atc may fold such a node into the weights of the layer before it.
bool scales(const Node& node) { return is_any_of(node, {"Mul", "Div", "BatchNormalization"}); }

// What the recipes of one reader gave.
struct Trial {
  std::vector<Match> matches;
  std::vector<const Recipe*> failures;  // those that should have given this constant, or another of the op
};

class Matcher {
 public:
  Matcher(const om::Model& model, const std::vector<Reader>& readers, const std::vector<Treatment>& treatments)
      : model_(model), readers_(readers), trials_(readers.size()) {
    for (const Treatment& treatment : treatments) {
      for (const Recipe& recipe : treatment.recipes) {
        for (const Use* use : treatment.uses()) recipes_of_[use->node].insert(recipes_.size());
        recipes_.push_back(&recipe);
      }
    }
    share_out(readers.size(), [&](size_t at, std::string& buffer) { trials_[at] = try_recipes(readers[at], buffer); });
    accept(treatments);
  }

  void require_made_by(const Network& network) const {
    Diagnostics faults;
    for (size_t at = 0; at < readers_.size(); ++at) {
      if (!trials_[at].matches.empty()) continue;
      const Reader& reader = readers_[at];
      std::vector<const Recipe*> missing = trials_[at].failures;
      std::erase_if(missing, [&](const Recipe* recipe) { return placed_.contains(&recipe->pattern()); });
      if (!missing.empty()) {
        faults.error("{} holds other values than follow from {}", place_of(reader), tensor_names(missing, false));
      } else if (reader.nodes.empty() && is_fractal(reader) && model_.ops[reader.op].foreign()) {
        faults.error("{} is a weight, and the model has no node for that op", place_of(reader));
      }
    }
    if (!faults.has_errors() && placed_.empty()) faults.error("it gives none of the constants");
    if (faults.has_errors()) {
      constexpr size_t kMostShown = 5;
      fail("{} did not make this file, or atc has changed its weights in a way that omc does not know:\n{}",
           network.shown(), join(shortened(faults.take_errors(), kMostShown), "\n"));
    }
  }

  std::vector<std::optional<Match>> place(const std::vector<Use>& uses) const {
    Diagnostics faults;
    for (const Use& use : uses) {
      if (!use.changed) continue;
      if (const std::string_view why = why_compiled_in(use); !why.empty()) {
        faults.error("{} has changed, but {}, which atc may have compiled into a kernel", describe(use), why);
      } else if (!placed_.contains(&use)) {
        faults.error("{} has changed, but omc cannot find its old values in the file", describe(use));
      }
    }
    const std::set<om::OpId> in_doubt = ops_with_hidden_factors(uses);
    std::vector<std::optional<Match>> matches(readers_.size());
    for (size_t at = 0; at < readers_.size(); ++at) {
      const std::vector<Match>& found = trials_[at].matches;
      if (found.empty()) continue;
      matches[at] = found.front();
      if (!is_certain(at) || (in_doubt.contains(readers_[at].op) && found.front().method.recipe->changed())) {
        faults.error("omc cannot tell whether {} takes the new values of {}, since the old ones fit in several ways",
                     place_of(readers_[at]), tensor_names(recipes_in(found), true));
      }
    }
    faults.throw_errors();
    return matches;
  }

 private:
  static bool is_fractal(const Reader& reader) { return reader.desc->type.format.get().starts_with("FRACTAL_"); }

  static std::vector<const Recipe*> recipes_in(const std::vector<Match>& matches) {
    std::vector<const Recipe*> recipes;
    recipes.reserve(matches.size());
    for (const Match& match : matches) recipes.push_back(match.method.recipe);
    recipes.erase(std::unique(recipes.begin(), recipes.end()), recipes.end());
    return recipes;
  }

  std::string place_of(const Reader& reader) const {
    return fmt::format("input {} of op {}", reader.input, quote(model_.ops[reader.op].name));
  }

  Trial try_recipes(const Reader& reader, std::string& buffer) const {
    std::set<size_t> candidates;
    for (const Node* node : reader.nodes) {
      const auto found = recipes_of_.find(node);
      if (found != recipes_of_.end()) candidates.insert(found->second.begin(), found->second.end());
    }
    Trial trial;
    for (const size_t number : candidates) {
      const Use& pattern = recipes_[number]->pattern();
      bool expected = is_fractal(reader) && is_layer_weight(pattern);
      for (Method& method : fitting_methods(*recipes_[number], *reader.desc)) {
        const bool finite = produce(method, Side::Before, buffer);
        if (holds(reader.data, buffer)) {
          trial.matches.push_back({std::move(method), finite});
          if (!recipes_[number]->changed() || !may_be_symmetric(pattern)) break;
        }
        // What atc makes of a value beyond float16 is not known.
        expected = finite && (pattern.elements() > 1 || is_kept_number(pattern));
      }
      if (expected) trial.failures.push_back(recipes_[number]);
    }
    return trial;
  }

  // Drops the matches of the treatments that do not hold.
  void accept(const std::vector<Treatment>& treatments) {
    std::unordered_set<const Recipe*> found;
    for (const Trial& trial : trials_) {
      for (const Match& match : trial.matches) found.insert(match.method.recipe);
    }
    for (const Treatment& treatment : treatments) {
      const std::vector<const Use*> uses = treatment.uses();
      const bool whole = std::all_of(treatment.recipes.begin(), treatment.recipes.end(),
                                     [&](const Recipe& recipe) { return found.contains(&recipe); });
      if (whole && std::none_of(uses.begin(), uses.end(), [&](const Use* use) { return placed_.contains(use); })) {
        placed_.insert(uses.begin(), uses.end());
      } else {
        for (const Recipe& recipe : treatment.recipes) found.erase(&recipe);
      }
    }
    for (Trial& trial : trials_) {
      std::erase_if(trial.matches, [&](const Match& match) { return !found.contains(match.method.recipe); });
    }
  }

  // A weight of zeros fits the file even if atc has multiplied it by a factor that omc has not found.
  std::set<om::OpId> ops_with_hidden_factors(const std::vector<Use>& uses) const {
    std::unordered_set<const Node*> scaling;
    for (const Use& use : uses) {
      if (use.node != nullptr && scales(*use.node) && !placed_.contains(&use)) scaling.insert(use.node);
    }
    std::set<om::OpId> ops;
    for (size_t at = 0; at < readers_.size(); ++at) {
      const std::vector<const Node*>& nodes = readers_[at].nodes;
      if (std::none_of(nodes.begin(), nodes.end(), [&](const Node* node) { return scaling.contains(node); })) continue;
      for (const Recipe* recipe : recipes_in(trials_[at].matches)) {
        if (is_layer_weight(recipe->pattern()) && is_zero(recipe->pattern().before->data)) ops.insert(readers_[at].op);
      }
    }
    return ops;
  }

  // Equal old values, such as zeros, may fit several inputs of one op. That does no harm only if each of those inputs
  // has a recipe of its own, and all the recipes agree on the new values too.
  bool is_certain(size_t at) const {
    const std::vector<Match>& matches = trials_[at].matches;
    const std::vector<const Recipe*> recipes = recipes_in(matches);
    if (std::none_of(recipes.begin(), recipes.end(), [](const Recipe* recipe) { return recipe->changed(); }))
      return true;
    const om::OpId op = readers_[at].op;
    size_t first = at;
    while (first > 0 && readers_[first - 1].op == op) --first;
    size_t inputs = 0;
    for (size_t other = first; other < readers_.size() && readers_[other].op == op; ++other) {
      const std::vector<const Recipe*> theirs = recipes_in(trials_[other].matches);
      if (std::find_first_of(theirs.begin(), theirs.end(), recipes.begin(), recipes.end()) != theirs.end()) ++inputs;
    }
    if (inputs > recipes.size()) return false;
    if (matches.size() == 1) return true;
    std::set<std::string> digests;
    for (const Match& match : matches) digests.insert(match.new_digest());
    return digests.size() == 1;
  }

  const om::Model& model_;
  const std::vector<Reader>& readers_;
  std::vector<const Recipe*> recipes_;
  std::unordered_map<const Node*, std::set<size_t>> recipes_of_;  // positions in recipes_, whose order is fixed
  std::vector<Trial> trials_;                                     // one for each reader
  std::unordered_set<const Use*> placed_;                         // by the accepted treatments
};

}  // namespace

void Match::produce_new(std::string& bytes) const {
  if (produce(method, Side::After, bytes) || !finite) return;
  fail("the file stores {} as float16, and there the new values give an infinity or a NaN",
       tensor_names({method.recipe}, true));
}

std::string Match::new_digest() const {
  std::string bytes;
  produce_new(bytes);
  return sha256(bytes);
}

std::vector<std::optional<Match>> match_readers(const om::Model& model, const std::vector<Reader>& readers,
                                                const Network& old_model, const std::vector<Use>& uses,
                                                const std::vector<Treatment>& treatments) {
  const Matcher matcher(model, readers, treatments);
  matcher.require_made_by(old_model);
  return matcher.place(uses);
}

}  // namespace omc::refit
