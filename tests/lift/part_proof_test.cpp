// Each test holds a part against a whole with one fault, as a buggy linker would make it. Most of these verify.
#include "lift/part_proof.h"

#include <catch2/catch.hpp>

#include "../analysis/compiled.h"

namespace omc::lift {
namespace {

using Lines = std::vector<std::string>;

om::Model model_of(const Lines& nodes) {
  const std::string_view constants = R"("constants": [
      {"name": "w", "dtype": "uint8", "shape": [1024], "fill": 1},
      {"name": "v", "dtype": "uint8", "shape": [1024], "fill": 2}],)";
  om::Model model = test::compiled(nodes, constants).models[0];
  // The proof gets models that were read from files, whose weights are one piece.
  std::string weights(model.weight_size, 0);
  for (const om::WeightPiece& piece : model.weights)
    weights.replace(piece.offset, piece.data.size(), piece.data.read());
  model.weights = {{0, Blob(std::move(weights))}};
  for (om::Op& op : model.ops) {
    if (op.kernel) op.kernel = om::share({"k", "k", op.kernel->magic, op.kernel->bin_id});
  }
  model.kernels = {{"k", Blob(std::string("code"))}};
  return model;
}

// The part is linked as `p`, behind the node `first`. `line` replaces the node at `position`.
om::Model whole(size_t position = 0, const std::string& line = "first x") {
  Lines nodes{"first x", R"(p/a first "tiling": "aa")", "p/b p/a,w", "p/c p/a,p/b,first", "last p/c,v,w"};
  nodes[position] = line;
  return model_of(nodes);
}

std::string difference(const om::Model& linked, bool is_cut = false) {
  const auto part = std::make_shared<om::Model>(model_of({R"(a x "tiling": "aa")", "b a,w", "c a,b,x"}));
  return first_difference_from_parts({{"p/", part, is_cut}}, linked);
}

om::Op& op_of(om::Model& model, std::string_view name) { return model.ops[test::op_named(model, name)]; }

TEST_CASE("a sound link has no difference from its part") { CHECK(difference(whole()).empty()); }

TEST_CASE("the proof of a link finds a kernel that reads other data") {
  SECTION("swapped inputs") { CHECK(difference(whole(3, "p/c p/b,p/a,first")) == "op 'p/c' reads other data"); }
  SECTION("another constant") { CHECK(difference(whole(2, "p/b p/a,v")) == "op 'p/b' reads other data"); }
  SECTION("a tensor for a constant") { CHECK(difference(whole(2, "p/b p/a,x")) == "op 'p/b' reads other data"); }
  SECTION("two sources for one input") { CHECK(difference(whole(3, "p/c p/a,p/b,x")) == "op 'p/c' reads other data"); }

  om::Model linked = whole();
  SECTION("a tensor that is overwritten too early") {
    op_of(linked, "p/c").inputs[1].offset = op_of(linked, "p/b").outputs[0].offset =
        op_of(linked, "p/b").inputs[0].offset;
    CHECK(difference(linked) == "op 'p/c' reads other data");
  }
  SECTION("a read that starts a little late") {
    op_of(linked, "p/b").inputs[0].offset += 32;
    CHECK(difference(linked) == "op 'p/b' reads other data");
  }
  SECTION("a constant whose reader was not moved with it") {
    op_of(linked, "p/b").inputs[1].desc.data_offset = op_of(linked, "v").outputs[0].desc.data_offset;
    CHECK(difference(linked) == "op 'p/b' reads other data");
  }
  SECTION("an input that nothing has written") {
    op_of(linked, "p/a").inputs[0].offset = op_of(linked, "last").outputs[0].offset;
    CHECK(difference(linked) == "op 'p/a' reads other data");
  }
}

TEST_CASE("the proof of a link finds a kernel that runs other code") {
  om::Model linked = whole();
  SECTION("another tiling") { linked = whole(1, R"(p/a first "tiling": "bb")"); }
  SECTION("another binary") { linked.kernels[0].binary = Blob(std::string("other")); }
  SECTION("no binary") { linked.kernels.clear(); }
  SECTION("another entry") {
    om::SharedKernel& kernel = op_of(linked, "p/a").kernel;
    kernel = om::share({kernel->name, "other", kernel->magic, kernel->bin_id});
  }
  CHECK(difference(linked) == "op 'p/a' runs other code");
}

TEST_CASE("the proof of a link finds an update that is no longer in place") {
  om::Model part = model_of({"a x", "b a", "c b"});
  om::Model linked = model_of({"p/a x", "p/b p/a", "p/c p/b"});
  op_of(part, "b").origin = op_of(linked, "p/b").origin = om::Origin::Foreign;
  op_of(part, "c").inputs[0].offset = op_of(part, "b").outputs[0].offset = op_of(part, "b").inputs[0].offset;
  CHECK(first_difference_from_parts({{"p/", std::make_shared<om::Model>(part)}}, linked) ==
        "op 'p/b' does not update the same inputs in place");
}

TEST_CASE("only a cut may lack a kernel of its part") {
  const om::Model linked = model_of({R"(p/a x "tiling": "aa")", "p/b p/a,w"});
  CHECK(difference(linked) == "op 'p/c' has other launches");
  CHECK(difference(linked, true).empty());
}

}  // namespace
}  // namespace omc::lift
