#include <algorithm>
#include <catch2/catch.hpp>
#include <map>
#include <set>

#include "analysis/compiled.h"
#include "driver/plan.h"
#include "emit/emit.h"
#include "helpers.h"
#include "lift/lift.h"
#include "lift/proof.h"
#include "lower/cut_scopes.h"
#include "lower/lower.h"
#include "om/forms.h"
#include "random_graph.h"
#include "support/random.h"
#include "verify/verify.h"

namespace omc::lower {
namespace {

using graph::NodeId;

constexpr std::string_view kEarlyStartSource =
    "void a() { WaitPreTaskEnd(); SetNextTaskStart(); }\nvoid b() { WaitPreTaskEnd(); SetNextTaskStart(); }\n";

// The promises of program.h, which the scheduler trusts.
bool is_well_formed(const program::Program& program) {
  bool holds = true;
  for (const program::LaunchId id : program.launches.ids()) {
    const program::Launch& launch = program.launches[id];
    for (const program::Dependency& dependency : launch.dependencies) holds = holds && dependency.on < id;
    holds = holds && (!launch.listed_after || launch.listed_after < id);
    holds = holds && (!launch.same_stream_as ||
                      (launch.same_stream_as < id && !launch.pin && !program.launches[launch.same_stream_as].pin));
  }
  for (const program::Buffer& buffer : program.buffers) {
    holds = holds && (!buffer.uses.empty() || buffer.kind == program::BufferKind::Input);
    for (const program::Use& use : buffer.uses) {
      holds = holds && use.first_step <= use.last_step && use.last_step < program.launches[use.launch].steps;
    }
  }
  for (const program::InPlace& offer : program.in_place) {
    holds = holds && program.launches[offer.launch].steps == 1 &&
            program.buffers[offer.output].uses[0].launch == offer.launch;
  }
  return holds;
}

uint32_t deepest_queue(const om::Model& model) {
  std::vector<uint32_t> depths(model.stream_num);
  for (const om::Task& task : model.tasks)
    depths.at(task.stream.index()) += om::queue_entries(om::stored_type(model, task));
  return *std::max_element(depths.begin(), depths.end());
}

TEST_CASE("random graphs with every feature verify, under any queue limit") {
  const test::TempDir folder;
  const Path source = folder.write("early.cpp", kEarlyStartSource);
  std::map<std::string, size_t> seen;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Soc& soc = soc_named(std::array{"Ascend910B1", "Ascend310P3", "Ascend950PR_9579"}[seed % 3]);
    driver::PlanOptions options{.parallel_streams = random.between(1, 6), .effort = schedule::Effort::Fast};
    if (random.percent(50)) options.max_tasks_per_stream = random.between(40, 120);
    Diagnostics diagnostics;
    const graph::Graph graph = test::completed(test::random_graph(seed, random.between(1, 50), source));
    program::Draft draft = lower(graph, soc, diagnostics);
    REQUIRE(is_well_formed(draft.program));
    seen["in place"] += draft.program.in_place.size();
    const program::Plan plan = driver::plan(draft.program, soc, options);
    om::File file;
    const om::Model& model = file.models.emplace_back(emit::emit(std::move(draft), plan, {}));

    const verify::Verdict verdict = verify::verify(file);
    CHECK((verdict.findings.empty() ? "" : verdict.findings[0].message) == "");
    CHECK(verdict.unchecked.empty());
    CHECK(deepest_queue(model) <= options.max_tasks_per_stream.value_or(soc.family.queue_entries));
    for (const om::Task& task : model.tasks) ++seen[std::string(name_of(task.reason))];
    for (const om::Op& op : model.ops) ++seen[op.type];
    for (const om::MemberInfo& member : model.members) seen["overlap"] += member.overlaps;
    for (const om::SuperKernelInfo& info : model.super_kernels) seen["cut"] += info.split_reason.size();
  }
  for (const char* feature : {"in place", "data", "control", "declared", "join", "split", "memory", "MemcpyAsync",
                              "SuperKernel", "SendMem", "overlap", "cut"}) {
    CAPTURE(feature);
    CHECK(seen[feature] > 0);
  }
}

std::string compiled_bytes(const graph::Graph& graph, const Soc& soc, const test::TempDir& folder) {
  Diagnostics diagnostics;
  program::Draft draft = lower(test::completed(graph), soc, diagnostics);
  const program::Plan plan =
      driver::plan(draft.program, soc, {.parallel_streams = 3, .effort = schedule::Effort::Fast});
  om::File file;
  file.models.push_back(emit::emit(std::move(draft), plan, {}));
  OutputFile output(folder / "model.om");
  om::write_om(file, output);
  return Blob::whole_file(output.close()).read();
}

TEST_CASE("a lifted file compiles to the same kernels, and from then on to the same bytes") {
  const test::TempDir folder;
  const Path source = folder.write("early.cpp", kEarlyStartSource);
  const Soc& soc = soc_named(kDefaultSoc);
  const auto again = [&](const std::string& bytes) {
    return compiled_bytes(lift::lift(om::read_om(Blob(bytes)), soc, lift::Memory::Replan), soc, folder);
  };
  const auto fingerprints = [](const std::string& bytes) {
    const om::File file = om::read_om(Blob(bytes));
    std::multiset<std::string> all;
    for (const om::SuperKernelInfo& info : file.models[0].super_kernels)
      all.insert(info.fingerprint + info.split_reason);
    return all;
  };
  for (uint64_t seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    const std::string first = compiled_bytes(test::random_graph(seed, 1 + seed % 40, source), soc, folder);
    const std::string second = again(first);
    CHECK(lift::first_difference(om::read_om(Blob(first)).models[0], om::read_om(Blob(second)).models[0]) == "");
    CHECK(fingerprints(second) == fingerprints(first));
    CHECK(bool(again(second) == second));
  }
}

ScopedGraph random_scopes(Random& random) {
  ScopedGraph graph;
  for (uint32_t count = random.between(1, 5); count > 0; --count) graph.reluctance.push_back(random.below(2));
  for (uint32_t at = 0, count = random.between(1, 30); at < count; ++at) {
    graph.nodes.emplace_back(at);
    graph.scope_of.push_back(random.percent(75) ? ScopeId(random.below(graph.reluctance.size())) : ScopeId());
    std::vector<NodeId>& predecessors = graph.predecessors.emplace_back();
    for (uint32_t earlier = 0; earlier < at; ++earlier) {
      if (random.percent(120 / at)) predecessors.emplace_back(earlier);
    }
  }
  return graph;
}

TEST_CASE("a scope is cut only where a path leaves one piece and enters the next") {
  size_t cuts = 0;
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const ScopedGraph graph = random_scopes(random);
    const std::vector<Piece> pieces = cut_scopes(graph);
    IdVector<NodeId, size_t> piece_of(graph.nodes.size(), SIZE_MAX);
    std::vector<uint64_t> ancestors(pieces.size());
    std::map<ScopeId, size_t> last_piece;
    bool holds = true;
    for (size_t at = 0; at < pieces.size(); ++at) {
      for (const NodeId node : pieces[at].nodes) {
        holds = holds && std::exchange(piece_of[node], at) == SIZE_MAX && graph.scope_of[node] == pieces[at].scope;
      }
      for (const NodeId node : pieces[at].nodes) {
        for (const NodeId earlier : graph.predecessors[node]) {
          const size_t from = piece_of[earlier];
          holds = holds && from <= at;
          if (from < at) ancestors[at] |= ancestors[from] | uint64_t{1} << from;
        }
      }
      if (!pieces[at].scope) continue;
      const auto [last, is_first] = last_piece.try_emplace(pieces[at].scope, at);
      if (is_first) continue;
      REQUIRE(pieces[at].obstacle);
      const auto [from, through, to] = *pieces[at].obstacle;
      const std::vector<NodeId>& needed = graph.predecessors[to];
      holds = holds && piece_of[from] == last->second && piece_of[to] == at && piece_of[through] < at &&
              (ancestors[piece_of[through]] >> last->second & 1) != 0 &&
              std::count(needed.begin(), needed.end(), through) == 1;
      last->second = at;
      ++cuts;
    }
    CHECK((holds && std::count(piece_of.begin(), piece_of.end(), SIZE_MAX) == 0));
  }
  CHECK(cuts > 1000);
}

TEST_CASE("the search for pieces to join gives up on thousands of scopes that each span the graph") {
  constexpr uint32_t kScopes = 2000;
  ScopedGraph graph;
  graph.reluctance.resize(kScopes);
  for (uint32_t at = 0; at < 2 * kScopes; ++at) {
    graph.nodes.emplace_back(at);
    graph.scope_of.emplace_back(at % kScopes);
    graph.predecessors.push_back(at == 0 ? std::vector<NodeId>() : std::vector{NodeId(at - 1)});
  }
  const std::vector<Piece> pieces = cut_scopes(graph);
  REQUIRE(pieces.size() == 2 * kScopes);
  CHECK(pieces[kScopes].obstacle);
  CHECK(!pieces.back().obstacle);
}

}  // namespace
}  // namespace omc::lower
