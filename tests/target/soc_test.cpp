#include "target/soc.h"

#include <catch2/catch.hpp>

#include "helpers.h"
#include "support/error.h"
#include "support/text.h"

namespace omc {
namespace {

std::string refusal(std::string_view name) {
  return test::error_of([&] { soc_named(name); });
}

TEST_CASE("a mistyped SoC gets a suggestion from its own family") {
  for (const char* typed : {"Ascend901B1", "910B1", "Ascend910_B1", "Acsend910B1", "Ascend910B5"}) {
    CHECK_THAT(refusal(typed), Catch::Contains("did you mean 'Ascend910B1'?"));
  }
  CHECK_THAT(refusal("ascend310p3"), Catch::Contains("did you mean 'Ascend310P3'?"));
  CHECK_THAT(refusal("Ascend310P4"), Catch::Contains("did you mean 'Ascend310P1'?") && !Catch::Contains("310B"));
  CHECK_THAT(refusal("Ascend610"), !Catch::Contains("did you mean"));
}

TEST_CASE("a SoC family's name lists its chips") {
  CHECK_THAT(refusal("Ascend310P"), Catch::EndsWith("one of Ascend310P1, Ascend310P3, Ascend310P5, Ascend310P7"));
  CHECK_THAT(refusal("Ascend910_93"), Catch::Contains("Ascend910_9362") && !Catch::Contains("Ascend910B"));
  CHECK_THAT(refusal("Ascend910C"), Catch::Contains("one of Ascend910_9362"));
  CHECK_THAT(refusal("Ascend950PR"), Catch::Contains("Ascend950PR_9599") && !Catch::Contains("950DT"));
  CHECK_THAT(refusal("Kirin"), Catch::EndsWith("one of KirinX90, Kirin9030"));
}

TEST_CASE("a SoC has its published figures") {
  const Soc& soc = soc_named("Ascend310P1");
  CHECK(std::vector{soc.cube_cores, soc.vector_cores, soc.cpu_cores, soc.gigabytes_per_second} ==
        std::vector<uint32_t>{10, 8, 8, 180});
  CHECK(soc_named("Ascend910").name == "Ascend910A");
  CHECK(same_soc("Ascend910", "Ascend910A"));
  CHECK(!same_soc("Ascend910B", "Ascend910B1"));
  CHECK(!same_soc("Unknown", "Other"));
}

TEST_CASE("a SoC without figures borrows those of its nearest relative, with a warning") {
  const auto warnings = [](std::string_view name) {
    Diagnostics diagnostics;
    warn_if_assumed(name, diagnostics);
    return join(diagnostics.warnings(), "");
  };
  CHECK_THAT(warnings("Ascend310P9"), Catch::Contains("those of the Ascend310P1: 10 AI cores and 8 vector cores"));
  CHECK_THAT(warnings("OPTG"), Catch::Contains("'OPTG', so it assumes those of the Ascend310: 2 AI cores at 680 MHz"));
  CHECK(warnings("Ascend910").empty());
  CHECK(closest_soc("").name == "Ascend310");
}

TEST_CASE("padding follows the chip") {
  CHECK(padded_size(512, soc_named("Ascend910B1")) == 544);
  CHECK(padded_size(481, soc_named("Ascend950PR_9599")) == 512);
  CHECK(padded_size(0, soc_named("Ascend950PR_9599")) == 32);
}

}  // namespace
}  // namespace omc
