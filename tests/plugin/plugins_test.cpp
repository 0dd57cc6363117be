#include "plugin/plugins.h"

#include <array>
#include <catch2/catch.hpp>

#include "helpers.h"

namespace omc::plugin {
namespace {

TEST_CASE("a host kernel gets the args table, block count and tiling key") {
  const Path build = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  const Plugins plugins({build / "testdata/plugins/libprobe.so"});
  CHECK(plugins.find_host_kernel("Probe") == nullptr);
  const HostKernel* kernel = plugins.find_host_kernel("probe_scale");
  REQUIRE(kernel != nullptr);

  uint64_t result = 0;
  const std::array<uint64_t, 2> args{reinterpret_cast<uintptr_t>(&result), 100};
  kernel->run(args, 3, 7);
  CHECK(result == 307);
  CHECK_THAT(test::error_of([&] { kernel->run(std::span(args).first(1), 3, 7); }),
             Catch::Contains("libprobe.so") && Catch::Contains("no argument 1"));
}

}  // namespace
}  // namespace omc::plugin
