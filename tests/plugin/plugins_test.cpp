#include "plugin/plugins.h"

#include <array>
#include <catch2/catch.hpp>

#include "helpers.h"

namespace omc::plugin {
namespace {

TEST_CASE("a host kernel gets the args table, block count and tiling key") {
  const Path build = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  const Plugins plugins({build / "testdata/plugins/libprobe.so"});
  const HostKernel& kernel = plugins.host_kernels().at("probe_scale");
  const Soc& soc = soc_named(kDefaultSoc);

  uint64_t result = 0;
  const std::array<uint64_t, 2> args{reinterpret_cast<uintptr_t>(&result), 100};
  kernel.run({.args = args, .block_dim = 3, .tiling_key = 7}, soc);
  CHECK(result == 307);
  CHECK_THAT(test::error_of([&] { kernel.run({.args = std::span(args).first(1)}, soc); }),
             Catch::Contains("libprobe.so") && Catch::Contains("no argument 1"));
}

}  // namespace
}  // namespace omc::plugin
