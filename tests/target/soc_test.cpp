#include "target/soc.h"

#include <catch2/catch.hpp>

#include "helpers.h"

namespace omc {
namespace {

TEST_CASE("a mistyped SoC gets a suggestion") {
  CHECK_THAT(test::error_of([] { soc_named("Ascend901B1"); }), Catch::Contains("did you mean 'Ascend910B1'?"));
  CHECK_THAT(test::error_of([] { soc_named("ascend310p3"); }), Catch::Contains("did you mean 'Ascend310P3'?"));
}

TEST_CASE("an unlisted SoC is modelled as its nearest relative") {
  CHECK(closest_soc("Ascend310P1").name == "Ascend310P3");
  CHECK(closest_soc("").name == "Ascend310");
}

TEST_CASE("padding follows the chip") {
  CHECK(padded_size(512, soc_named("Ascend910B1")) == 544);
  CHECK(padded_size(481, soc_named("Ascend950PR_9599")) == 512);
  CHECK(padded_size(0, soc_named("Ascend950PR_9599")) == 32);
}

}  // namespace
}  // namespace omc
