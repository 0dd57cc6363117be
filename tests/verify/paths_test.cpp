// Gears and branches, in omc's flat form and in atc's subgraphs.
#include <catch2/catch.hpp>
#include <functional>

#include "analysis/timeline.h"
#include "branching.h"
#include "support/random.h"
#include "verify/budget.h"

namespace omc::verify {
namespace {

using namespace analysis;
using Catch::Contains;
using om::TaskType;
using test::Branching;

std::string complaints(const om::File& file) {
  const Verdict verdict = verify(file);
  std::string text;
  for (const Finding& finding : verdict.findings)
    text += std::string(name_of(finding.check)) + ": " + finding.message + "\n";
  for (const std::string& reason : verdict.unchecked) text += "unchecked: " + reason + "\n";
  return text;
}

Branching random_model(uint64_t seed, uint32_t switches) {
  return Branching(seed, {.gears = seed % 3 == 0 ? 0U : 2U, .switches = switches, .subgraphs = seed % 2 == 1});
}

om::Task& first_task(om::Model& model, TaskType type) {
  return *std::find_if(model.tasks.begin(), model.tasks.end(), [&](const om::Task& task) { return task.type == type; });
}

om::Op& first_op(om::Model& model, TaskType type) { return model.ops[first_task(model, type).op]; }

TEST_CASE("a fault in any branch of any gear is caught") {
  const auto lose = [](Branching& subject, TaskId task) { subject.model().tasks[task] = {TaskType::Nop, StreamId(0)}; };
  const auto offset = [](Branching& subject, OpId op) { return subject.model().ops[op].outputs[0].offset; };
  const std::vector<std::function<void(Branching&, const Branching::Leaf&)>> faults{
      [&](Branching& subject, auto leaf) { lose(subject, leaf.start); },
      [&](Branching& subject, auto leaf) { lose(subject, leaf.record); },
      [&](Branching& subject, auto leaf) { lose(subject, leaf.wait); },
      [&](Branching& subject, auto leaf) { lose(subject, leaf.record), lose(subject, leaf.wait); },
      [&](Branching& subject, auto leaf) { subject.move(leaf.side, offset(subject, leaf.beside)); },
      [&](Branching& subject, auto leaf) { subject.move(leaf.last, offset(subject, leaf.last) + 64); },
  };
  for (uint64_t seed = 0; seed < 6; ++seed) {
    const Branching sound = random_model(seed, 2);
    INFO("seed " << seed);
    REQUIRE(complaints(sound.file) == "");
    for (size_t at = 0; at < sound.leaves.size(); ++at) {
      Branching subject = sound;
      const size_t fault = (at + seed) % faults.size();
      faults[fault](subject, sound.leaves[at]);
      INFO("branch " << at << ", fault " << fault);
      CHECK_FALSE(verify(subject.file).findings.empty());
    }
  }
}

// By definition, and so exponential.
bool every_path_verifies(const om::Model& model) {
  const Paths paths(model);
  const std::function<bool(std::vector<uint32_t>)> holds = [&](std::vector<uint32_t> first) {
    size_t made = 0;
    const TaskPath path = paths.walk({}, [&](ConditionId) { return made < first.size() ? first[made++] : 0; });
    if (path.choices.size() == first.size()) {
      om::File straight{.models = {paths.project(path).model}};
      const Survey survey(straight.models[0], {.follow = false});
      const std::vector<Finding> findings = verify(straight, survey).findings;
      return std::all_of(findings.begin(), findings.end(), [](const Finding& f) { return f.check == Check::Loader; });
    }
    const uint32_t branches = paths.branch_count(path.choices[ChoiceId(first.size())].condition);
    for (first.push_back(0); first.back() < branches; ++first.back()) {
      if (!holds(first)) return false;
    }
    return true;
  };
  return holds({});
}

TEST_CASE("a few paths give the verdict of all of them") {
  std::array<size_t, 2> verdicts{};
  size_t hidden = 0;  // faults that no surveyed path shows
  for (uint64_t seed = 0; seed < 160; ++seed) {
    Branching subject(seed / 2, {.switches = 2, .subgraphs = seed % 2 == 1});
    Random random(seed);
    const auto any_op = [&] { return subject.movable[random.below(subject.movable.size())]; };
    const OpId moved = any_op();
    // The first value lives across both switches, so a branch of one can destroy it for a branch of the other.
    const OpId overwritten = seed % 4 < 2 ? subject.movable[0] : any_op();
    subject.move(moved, subject.model().ops[overwritten].outputs[0].offset);
    const Verdict verdict = verify(subject.file);
    INFO("seed " << seed << ": " << complaints(subject.file));
    CHECK(verdict.unchecked.empty());
    CHECK(verdict.proven() == every_path_verifies(subject.model()));
    ++verdicts.at(verdict.proven() ? 1 : 0);
    if (verdict.proven()) continue;
    const Survey survey(subject.model());
    const auto shows_it = [&](const Run& run) { return run.path.name == verdict.findings.at(0).path; };
    hidden += std::none_of(survey.runs.begin(), survey.runs.end(), shows_it) ? 1 : 0;
  }
  CHECK(std::min(verdicts[0], verdicts[1]) >= 10);
  CHECK(hidden > 0);
}

TEST_CASE("switches in a row are not multiplied out") {
  const Branching subject(1, {.switches = 24, .subgraphs = GENERATE(false, true)});
  CHECK(complaints(subject.file) == "");
  CHECK(Survey(subject.file.models[0]).runs.size() <= 10);
}

TEST_CASE("too many branches that depend on one another are not judged") {
  Branching subject(1, {.switches = 12});
  om::Model& model = subject.model();
  // The last task of a branch becomes a cache task, which may outlast the branch.
  const om::Task barrier{TaskType::Barrier, StreamId(0)};
  model.tasks.insert(model.tasks.begin() + subject.leaves[0].wait.index(), barrier);
  CHECK(
      complaints(subject.file) ==
      "unchecked: control flow: its branches depend on one another, and have too many combinations to try them all\n");
}

TEST_CASE("the budget for time holds for the slowest combination of branches") {
  size_t added = 0;  // slowest paths that the cover of the branches lacks
  for (uint64_t seed = 5; seed < 8; ++seed) {
    Branching subject(seed, {.switches = 4});
    om::Model& model = subject.model();
    Random random(seed);
    for (const Branching::Leaf& leaf : subject.leaves)
      model.ops[leaf.last].launches = {{.core = Core::None, .cost_us = 100.0 * random.between(1, 50)}};
    const Paths paths(model);
    timing::Time longest = 0;
    for (int tried = 0; tried < 200; ++tried) {
      const TaskPath path = paths.walk({}, [&](ConditionId id) { return random.below(paths.branch_count(id)); });
      longest = std::max(longest, model_timeline(Run(path, paths.project(path)).analysis).end);
    }
    const Survey survey(model);
    added += survey.slowest().repeats ? 1 : 0;
    for (const double more_us : {-1.0, 1.0}) {
      Verdict verdict;
      check_budget(subject.file, survey, {.us = timing::to_us(longest) + more_us}, verdict);
      CHECK(verdict.proven() == (more_us > 0));
    }
  }
  CHECK(added > 0);
}

TEST_CASE("each gear must reach the ops of its own shape") {
  Branching subject(0, {.gears = 3, .switches = 0, .subgraphs = GENERATE(false, true)});
  REQUIRE(complaints(subject.file) == "");
  std::vector<uint32_t> labels = first_op(subject.model(), TaskType::StreamLabelSwitchByIndex).labels;
  std::iter_swap(labels.end() - 1, labels.end() - 2);
  first_op(subject.model(), TaskType::StreamLabelSwitchByIndex).labels = labels;
  CHECK_THAT(complaints(subject.file),
             Contains("graph: gear 1 (batch 2): the caller is told that output 0 is float32[2, 8], but"));
}

TEST_CASE("the rules for labels") {
  Branching subject(0, {.switches = 1});
  om::Model& model = subject.model();
  om::Op& jump = first_op(model, TaskType::StreamLabelSwitchByIndex);
  const auto shows = [&](const std::string& text) { CHECK_THAT(complaints(subject.file), Contains(text)); };
  SECTION("label_num") {
    --model.label_num;
    shows("is used, but label_num is");
  }
  SECTION("twice in a list") {
    jump.labels.push_back(1);
    shows("both name label 1; only gotos may share one");
  }
  SECTION("in a list and a goto") {
    jump.labels.push_back(0);
    shows("both name label 0");
  }
  SECTION("named by nothing") {
    jump.labels = {1};
    shows("no switch or goto names label 2");
  }
  SECTION("no task") {
    first_task(model, TaskType::LabelSet).type = TaskType::Nop;
    shows("label 1 has 1 LabelSet op and 0 LABEL_SET tasks");
  }
  SECTION("an index in the zero-copy region") {
    subject.move(jump.inputs[0].source, model.memory_size - 512);
    shows("which is not below the zero-copy region");
  }
  SECTION("an index that is written in part") {
    const auto makes_index = [&](const om::Task& task) { return task.op == jump.inputs[0].source; };
    std::find_if(model.tasks.begin(), model.tasks.end(), makes_index)->copy->count = 1;
    shows("byte 1 of its index is not sure to be written");
  }
  SECTION("memory type 64 at one end") {
    jump.attrs = {{"_input_memory_type", std::vector<int64_t>{64}}};
    shows("different memory types");
  }
  SECTION("a branch that runs on into the next") {
    first_task(model, TaskType::StreamLabelGoto).type = TaskType::Nop;
    shows("the run passes 2 of its branches");
  }
  SECTION("a stream that nobody holds back") {
    first_op(model, TaskType::StreamActive).started_streams = {StreamId(model.stream_num)};
    shows("but stream_num is");
  }
  SECTION("a loop") {
    const om::Task end = model.tasks.back();
    model.tasks.back() = first_task(model, TaskType::StreamLabelGoto);
    model.tasks.push_back(end);
    CHECK(verify(subject.file).findings.empty());
    shows("so the tasks between them are a loop");
  }
}

TEST_CASE("atc's index in the scheduler's memory shares no bytes with tensors") {
  Branching subject(0, {.switches = 1, .subgraphs = true});
  om::Model& model = subject.model();
  om::Op& jump = first_op(model, TaskType::StreamLabelSwitchByIndex);
  const auto parent =
      std::find_if(model.ops.begin(), model.ops.end(), [](const om::Op& op) { return op.type == "Case"; });
  const OpId cell = parent->inputs.back().source;
  subject.move(cell, parent->inputs.front().offset);
  CHECK_THAT(complaints(subject.file), Contains("memory: "));
  model.ops[cell].attrs = {{"_output_memory_type", std::vector<int64_t>{64}}};
  jump.attrs = {{"_input_memory_type", std::vector<int64_t>{64}}};
  CHECK(complaints(subject.file) == "");
}

}  // namespace
}  // namespace omc::verify
