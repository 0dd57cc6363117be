#include <catch2/catch.hpp>

#include "helpers.h"
#include "superkernel/early_start.h"
#include "support/random.h"
#include "support/text.h"

namespace omc::superkernel {
namespace {

using Catch::Contains;
using test::error_of;
using Numbers = std::vector<uint32_t>;

constexpr BuildPath kGe = BuildPath::Ge;
constexpr BuildPath kAclgraph = BuildPath::Aclgraph;

Options options_of(std::string_view text, BuildPath path) {
  Diagnostics diagnostics;
  const Options options = parse_options(text, path, "scope 's'", diagnostics);
  diagnostics.throw_errors();
  return options;
}

TEST_CASE("SuperKernel options have their path's defaults and one canonical spelling") {
  CHECK(options_of("", kGe).early_start == EarlyStart::On);
  CHECK_FALSE(options_of("", kGe).stream_fusion);
  CHECK(options_of("", kAclgraph).early_start == EarlyStart::Off);
  CHECK(options_of("", kAclgraph).stream_fusion);

  const Options ge = options_of(
      " \" strict-scope-check = abort :: early-start=2:compile-options=-DA=1 , -g:func-align=0:split-mode=64\" ", kGe);
  CHECK(ge.early_start == EarlyStart::WrapperOnly);
  CHECK(ge.scope_check == ScopeCheck::Abort);
  CHECK(ge.canonical == "compile-options=-DA=1,-g:early-start=2:func-align=0:split-mode=64:strict-scope-check=abort");

  Diagnostics diagnostics;
  const Options acl = parse_options("early_start=1:oops:erly-start=1:feed-sync-all=1", kAclgraph, "s", diagnostics);
  CHECK(acl.canonical == "early-start=1");
  CHECK_FALSE(diagnostics.has_errors());
  CHECK(diagnostics.warnings() ==
        std::vector<std::string>{"s: option 'oops' is skipped: expected key=value",
                                 "s: the aclgraph path ignores option 'erly-start'; did you mean 'early-start'?",
                                 "s: the aclgraph path ignores option 'feed-sync-all'"});
}

TEST_CASE("bad SuperKernel options are refused together") {
  for (const std::string_view text :
       split("early-start=3|early-start=|early-start=1:early-start=1|early_start=1|=1|split-mode=0|split-mode=65|"
             "func-align=1|func-align=24|preload-code=1|debug-aic-num=-1|strict-scope-check=on|compile-options=,",
             '|')) {
    CHECK_THAT(error_of([&] { options_of(text, kGe); }), Contains("scope 's': "));
  }
  for (const std::string_view text : split("early-start=2|split-mode=5|early_start=1:early-start=0|x=", '|')) {
    CHECK_THAT(error_of([&] { options_of(text, kAclgraph); }), Contains("scope 's': "));
  }
  CHECK_THAT(error_of([] { options_of("profiling=2:stream-fuson=1", kGe); }),
             Contains("expected 0 or 1, found '2'") && Contains("did you mean 'stream-fusion'"));
}

TEST_CASE("the source scan counts the call forms of real kernels") {
  struct Case {
    std::string text;  // @ stands for the function's name
    uint32_t preprocessed;
    uint32_t raw;
  };
  const Case cases[] = {
      {"AscendC::@();", 1, 1},
      {"@ \n ( \r\n ) \t;@();", 2, 2},
      {"@<PIPE_MTE3, PIPE_FIX, true>(); @ <A<B>,\n(1 > 2)> ();", 2, 2},
      {"template <class T> struct K { void Run() { if (idle) return; @(); } };", 1, 1},
      {"#if __NPU_ARCH__ == 3510\n@<true>();\n#else\n@<false>();\n#endif", 2, 2},
      {"void @(); My@();", 2, 2},
      {"void @() {} using AscendC::@; @Impl(); @Impl<1>(); KernelTest@1(); f(@()); @(1); @<a;b>(); @<{}>();", 0, 0},
      {"@<a>(), @<b>();", 1, 1},
      {"@ x, @();", 1, 1},
      {"// @();\n/* @();\n @(); */ /** \xE7\xAD\x89\xE5\xBE\x85 void @(); */", 4, 0},
      {"/*/ @(); */ @/**/(/* ; */);", 1, 1},
      {"s = \"\\\"@();\"; t = \"\\\\\"; @();", 2, 1},
      {"s = \"//\"; c = '\"'; n = 1'000; w = u8'a'; @();", 1, 1},
      {"s = R\"x(\n)\" @(); )x\"; t = u8R\"(\\)\"; @();", 2, 1},
      {"s = R\"()\\\n\" @(); )\"; BAR\"(\"; @();", 2, 1},
      {"// a \\\n@();\n// b \\ \r\n@();\r\n/\\\n/ @();\n", 3, 0},
      {"@\\\n(); s = \"a\\\n@();\";", 1, 1},
      {"#if 0\ndon't\n#endif\n@();", 1, 1},
      {"\xEF\xBB\xBF// a\r@();", 1, 1},
  };
  for (const Case& each : cases) {
    for (const bool set : {true, false}) {
      std::string text;
      for (const char c : each.text) text += c != '@' ? std::string(1, c) : set ? "SetNextTaskStart" : "WaitPreTaskEnd";
      INFO(text);
      const SourceScan preprocessed = scan_source(text, true);
      const SourceScan raw = scan_source(text, false);
      CHECK((set ? preprocessed.set : preprocessed.wait).count == each.preprocessed);
      CHECK((set ? raw.set : raw.wait).count == each.raw);
      CHECK((set ? raw.wait : raw.set) == Calls{});
    }
  }
}

TEST_CASE("the source scan keeps the toolchain's threshold and warns of what it misses") {
  const std::string declaration = "template <bool FORCE = false> void WaitPreTaskEnd();\n";
  const std::string call = "WaitPreTaskEnd();\n";
  CHECK(scan_source(declaration, true).wait == Calls{.count = 1});
  CHECK(scan_source(declaration + call, true).wait == Calls{.count = 2, .missed = true});
  CHECK(scan_source(declaration + call + call, true).wait == Calls{.count = 3, .detected = true});

  const test::TempDir dir;
  CHECK(scan_file(dir.write("k.cpp", call + call)).wait.detected);
  CHECK_FALSE(scan_file(dir.write("k.i", call + call)).wait.detected);
  CHECK_THAT(error_of([&] { scan_file(dir.write("a.cpp", "\n/* x")); }),
             Contains("a.cpp: the comment that opens on line 2"));
  CHECK_THAT(error_of([&] { scan_file(dir.write("b.cpp", "R\"(")); }), Contains("raw string"));
  CHECK_THAT(error_of([&] { scan_file(dir.write("c.cpp", {"a\0", 2})); }), Contains("zero byte"));

  Diagnostics diagnostics;
  warn_of_missed_calls(scan_source(call, false), "member 'm'", diagnostics);
  REQUIRE(diagnostics.warnings().size() == 1);
  CHECK_THAT(diagnostics.warnings()[0], Contains("member 'm': a single call of WaitPreTaskEnd is missed"));
}

TEST_CASE("FORCE counts unless it is plainly false") {
  const auto forced = [](std::string_view text) {
    const SourceScan scan = scan_source(text, false);
    return scan.set.forced || scan.wait.forced;
  };
  for (const char* text : {"WaitPreTaskEnd< true >();", "WaitPreTaskEnd<kForce>();", "#define W WaitPreTaskEnd<1>()",
                           "SetNextTaskStart<A, B>(); SetNextTaskStart<Pipe<1, 2>, (a, b), true>();"}) {
    CHECK(forced(text));
  }
  for (const char* text :
       {"WaitPreTaskEnd<>(); WaitPreTaskEnd<\nfalse>();", "// WaitPreTaskEnd<true>();", "WaitPreTaskEndImpl<true>();",
        "SetNextTaskStart<Pipe<1, true>, B>();", "SetNextTaskStart<A, B, /* FORCE */ false>();"}) {
    CHECK_FALSE(forced(text));
  }
}

// A word for each member: its core (c, v or m), then s and w for detected calls, or S and W for forced ones.
std::vector<Member> chain(std::string_view words) {
  std::vector<Member> members;
  for (const std::string_view word : split(words, ' ')) {
    const auto has = [&](char c) { return word.find(c) != std::string_view::npos; };
    members.push_back(
        {.core = has('c')   ? Core::Aic
                 : has('v') ? Core::Aiv
                            : Core::Mix,
         .block_dim = 4,
         .scan = {{.detected = has('s'), .forced = has('S')}, {.detected = has('w'), .forced = has('W')}}});
  }
  return members;
}

std::vector<MemberSync> plan(const std::vector<Member>& members, std::string_view options, BuildPath path,
                             bool loose_sync = false) {
  return plan_early_start(options_of(options, path), Soc{.family = {.loose_sync = loose_sync}}, members);
}

Numbers each(const std::vector<MemberSync>& syncs, uint32_t MemberSync::*field) {
  Numbers numbers;
  for (const MemberSync& sync : syncs) numbers.push_back(sync.*field);
  return numbers;
}

Numbers masks(const std::vector<MemberSync>& syncs) { return each(syncs, &MemberSync::mask); }
Numbers overlaps(const std::vector<MemberSync>& syncs) { return each(syncs, &MemberSync::overlaps); }

TEST_CASE("V3 masks") {
  const std::pair<std::string, Numbers> table[] = {
      {"csw csw", {0x01, 0x02}},           {"vsw csw", {0x10, 0x00}},
      {"msw csw", {0x11, 0x0A}},           {"csw vsw", {0x01, 0x00}},
      {"vsw vsw", {0x10, 0x20}},           {"msw vsw", {0x11, 0xA0}},
      {"csw msw", {0x01, 0x06}},           {"vsw msw", {0x10, 0x60}},
      {"msw msw", {0x11, 0xEE}},           {"csw vsw csw", {0x01, 0x10, 0x0E}},
      {"vsw vsw vsw", {0x10, 0x30, 0x20}}, {"msw msw msw", {0x11, 0xFF, 0xEE}},
      {"vw vs vw v", {0, 0x10, 0x20, 0}},  {"vSW vSW", {0, 0}},
  };
  for (const auto& [words, expected] : table) {
    INFO(words);
    CHECK(masks(plan(chain(words), "early-start=1", kAclgraph)) == expected);
  }
  CHECK(masks(plan(chain("vsw v"), "early-start=1", kAclgraph, true)) == Numbers{0x8010, 0x8000});
  CHECK(masks(plan(chain("vsw vsw"), "", kAclgraph, true)) == Numbers{0, 0});
  CHECK(masks(plan(chain("vsw vsw"), "early-start=1:debug-sync-all=1", kAclgraph, true)) == Numbers{0, 0});

  // The signal from member 1 to member 4 is dropped for the one from 2 to 3.
  std::vector<Member> streams = chain("vw cw cw vw vw");
  streams[2].stream = streams[3].stream = 1;
  CHECK(masks(plan(streams, "early-start=1", kAclgraph)) == Numbers{0, 0, 0x02, 0xE0, 0x20});
}

TEST_CASE("V2 words, and what words and masks mean") {
  CHECK(masks(plan(chain("c v m c"), "", kGe, true)) == Numbers{0, 1, 6, 8});
  CHECK(masks(plan(chain("v v"), "early-start=2", kGe)) == Numbers{0, 5});
  CHECK(masks(plan(chain("v v"), "early-start=0", kGe)) == Numbers{0, 0});
  std::vector<Member> streams = chain("v v");
  streams[1].stream = 1;
  CHECK(masks(plan(streams, "stream-fusion=1", kGe)) == Numbers{0, 0});
  streams[1].after = {0};
  CHECK(masks(plan(streams, "stream-fusion=1", kGe)) == Numbers{0, 5});

  CHECK(describe_mask(6, kGe) == "AIV then MIX");
  CHECK(describe_mask(15, kGe) == "not a V2 word");
  CHECK(describe_mask(0x18A, kAclgraph) == "AIC_TO_AIC_WAIT | AIV_TO_AIC_WAIT | AIC_TO_AIV_WAIT | unknown bits 0x100");
  CHECK_THAT(describe_mask(0x8000, kAclgraph), Contains("loose sync"));
}

TEST_CASE("members get the macros of their path and position") {
  // The last word of each macro after the two that every member has.
  const auto macros = [](std::string_view words, std::string_view options, BuildPath path) {
    std::string text;
    for (const MemberSync& sync : plan(chain(words), options, path)) {
      CHECK(sync.macros.at(0) == "__ASCENDC_ENABLE_SUPER_KERNEL__");
      CHECK(sync.macros.at(1) == "__SUPER_KERNEL_STATIC_BLOCK_NUM__=4");
      for (size_t at = 2; at < sync.macros.size(); ++at)
        text += sync.macros[at].substr(sync.macros[at].find_last_of('_', sync.macros[at].size() - 3));
      text += ';';
    }
    return text;
  };
  CHECK(macros("vsw vsw v vsw", "", kGe) == "_V2_START;_V2_START_END;_V2;_V2_END;");
  CHECK(macros("vsw", "feed-sync-all=1", kGe) == "_ALL___V2_START;");
  CHECK(macros("vsw vsw", "stream-fusion=1", kGe) == ";;");
  CHECK(macros("vsw vsw", "early-start=2", kGe) == ";;");
  CHECK(macros("vw v vSW vs", "early-start=1", kAclgraph) == "_V3_END;;;_V3_START;");
  CHECK(macros("vsw vsw", "early-start=1:debug-sync-all=1", kAclgraph) == ";;");
}

TEST_CASE("overlaps follow the calls that take effect") {
  CHECK(overlaps(plan(chain("v c m"), "", kGe)) == Numbers{0, 0, 0});
  CHECK(overlaps(plan(chain("vs v v vw v"), "", kGe)) == Numbers{1, 0, 1, 0, 0});
  CHECK(overlaps(plan(chain("vsw vsw vsw vsw vsw"), "", kGe)) == Numbers{2, 2, 2, 1, 0});
  CHECK(overlaps(plan(chain("c v v cw c"), "", kGe)) == Numbers{3, 2, 1, 0, 0});
  CHECK(overlaps(plan(chain("vsw vsw"), "early-start=0", kGe)) == Numbers{0, 0});
  CHECK(overlaps(plan(chain("vS v v vW"), "early-start=0", kGe)) == Numbers{1, 0, 1, 0});
  CHECK(overlaps(plan(chain("vS vW"), "", kAclgraph)) == Numbers{1, 0});
  CHECK(overlaps(plan(chain("vS vW"), "debug-sync-all=1", kAclgraph)) == Numbers{0, 0});
  std::vector<Member> streams = chain("v vs v v");
  streams[1].stream = 1;
  CHECK(overlaps(plan(streams, "early-start=1", kAclgraph)) == Numbers{3, 2, 1, 0});
  CHECK(overlaps(plan(streams, "", kAclgraph)) == Numbers{0, 0, 0, 0});
}

// Runs random chains on two cube and two vector cores, with phases of very uneven length.
TEST_CASE("no run of a chain overlaps more than planned") {
  Random random(9);
  const auto phase = [&] { return uint64_t{1} << random.below(24); };
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::string> words(7);
    for (std::string& word : words) word = {"cvm"[random.below(3)], "S-"[random.below(2)], "W-"[random.below(2)]};
    const std::vector<Member> members = chain(join(words, " "));
    const Numbers planned = overlaps(plan(members, "", kGe));

    uint64_t clocks[4] = {};
    uint64_t signalled = 0;
    std::vector<uint64_t> ends;
    for (const Member& member : members) {
      const uint64_t released = signalled;
      uint64_t start = UINT64_MAX;
      uint64_t end = 0;
      for (int core = member.core == Core::Aiv ? 2 : 0; core < (member.core == Core::Aic ? 2 : 4); ++core) {
        const uint64_t entered = member.scan.wait.forced ? clocks[core] : std::max(clocks[core], released);
        const uint64_t stored = std::max(entered + phase(), released) + phase();
        clocks[core] = stored + phase();
        signalled = std::max(signalled, member.scan.set.forced ? stored : clocks[core]);
        start = std::min(start, entered);
        end = std::max(end, clocks[core]);
      }
      for (size_t earlier = 0; earlier < ends.size(); ++earlier) {
        if (start < ends[earlier]) REQUIRE(earlier + planned[earlier] >= ends.size());
      }
      ends.push_back(end);
    }
  }
}

}  // namespace
}  // namespace omc::superkernel
