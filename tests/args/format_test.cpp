#include "args/format.h"

#include <catch2/catch.hpp>

#include "helpers.h"
#include "support/error.h"
#include "support/random.h"
#include "support/text.h"

namespace omc::args {
namespace {

using Catch::Contains;
using test::error_of;

// Inputs a and b0, b1; outputs y and z0, z1, of which z1 is a scalar.
const Signature kOp{{{PortKind::Required, {4}}, {PortKind::Dynamic, {4, 4}}},
                    {{PortKind::Required, {4}}, {PortKind::Dynamic, {4, 0}}}};
const MemberLookup kMembers = [](int32_t op_id) { return op_id == 1 ? &kOp : nullptr; };

std::vector<ArgDesc> parse_full(std::string_view format) { return parse(format, kOp, kMembers); }

// "(type,index,folded[,payload])" for each descriptor, or for the one inside it.
std::string fields(const std::vector<ArgDesc>& descs) {
  std::string text;
  for (const ArgDesc& outer : descs) {
    const ArgDesc desc = from_member(outer).desc;
    text += fmt::format("({},{},{}{})", static_cast<int>(desc.addr_type), desc.ir_idx, desc.folded,
                        desc.value() ? fmt::format(",{}", desc.value()) : "");
  }
  return text;
}

uint64_t size_of(const std::vector<ArgDesc>& descs, const Signature& signature = kOp) {
  uint64_t size = 0;
  for (const ArgDesc& desc : descs) size += declared_size(desc, signature, kMembers);
  return size;
}

struct Vector {
  std::string format;
  std::string fields;
  uint64_t size;
  std::string printed;  // empty if unchanged
};

void check(const Vector& vector, const std::vector<ArgDesc>& descs) {
  INFO(vector.format);
  CHECK(fields(descs) == vector.fields);
  CHECK(size_of(descs) == vector.size);
  CHECK(print(descs) == (vector.printed.empty() ? vector.format : vector.printed));
}

TEST_CASE("args formats are read as the loader reads them") {
  const Vector vectors[] = {
      {"", "", 0},
      {"{i0}{i1}{i1*}", "(0,0,0)(0,1,1)(0,1,0)", 48, "{i0*}{i1}{i1*}"},
      {"{i*}{o*}{ws*}", "(0,0,0)(0,1,1)(1,0,0)(1,1,1)(2,-1,0)", 192, "{i0*}{i1}{o0*}{o1}{ws*}"},
      {"{ws0}{ws1*}", "(2,0,0)(2,1,0)", 16, "{ws0*}{ws1*}"},
      {"{i_desc1}", "(4,1,1)", 112},
      {"{i_desc1*}", "(4,1,0)", 104},
      {"{o_desc1}", "(5,1,1)", 88},
      {"{i_instance*}{o_instance2}", "(14,0,0)(14,1,0)(14,2,0)(15,2,0)", 32,
       "{i_instance0*}{i_instance1*}{i_instance2*}{o_instance2*}"},
      {"{ffts_addr}{overflow_addr}{t}", "(6,-1,0)(7,-1,0)(3,-1,0)", 24},
      {"{hi.hcom0*}{hi.tilefwk0*}{hi.hcclsk1*}", "(9,0,0)(9,0,0,1)(9,1,0,2)", 24},
      {"{}{}{.32b}{}", "(12,-1,0)(12,-1,0)(12,-2,0)(12,-1,0)", 28},
      {"{#42}{#.32b114}{#514}", "(13,-1,0,42)(13,-2,0,114)(13,-1,0,514)", 20},
      {"{#18446744073709551615}", "(13,-1,0,18446744073709551615)", 8},
      {"{tiling_context}{*op_type}{tiling_context.tiling_key}", "(10,-1,0)(11,-1,0)(10,1,0)", 24},
      {"{tiling_context.tiling_data}{tiling_context.block_dim}", "(10,0,0)(10,2,0)", 16},
      {"{event_addr10*}", "(17,10,0)", 8},
      {"{skn1i0}{skn1#42}{skn1o0}", "(0,0,0)(13,-1,0,42)(1,0,0)", 24, "{skn1i0*}{skn1#42}{skn1o0*}"},
      {"{t_ffts.non_tail}{t_ffts.tail}", "(8,0,0)(8,1,0)", 16},
      {"{#.32b4294967295}", "(13,-2,0,4294967295)", 4},
      {"{skn1ws32767*}", "(2,32767,0)", 8},
  };
  for (const Vector& vector : vectors) check(vector, parse_full(vector.format));
}

TEST_CASE("the literal reading of an args format expands nothing") {
  const Vector vectors[] = {
      {"{i0}{i1}{i1*}", "(0,0,1)(0,1,1)(0,1,0)", 48},
      {"{i*}{o*}{ws*}", "(0,-1,0)(1,-1,0)(2,-1,0)", 192},
      {"{i_instance*}{o_instance2}", "(14,-1,0)(15,2,1)", 40},
  };
  for (const Vector& vector : vectors) check(vector, parse_literal(vector.format));
  CHECK(fields(parse_literal("{i99*}{ws3}")) == "(0,99,0)(2,3,1)");
  CHECK_THAT(error_of([] { parse_literal("{skn1t}"); }), Contains("only in a SuperKernel"));
}

TEST_CASE("a member's token has GE's bytes") {
  const std::pair<Vector, std::string> vectors[] = {
      {{"{skn1#1234567890}", "(13,-1,0,1234567890)", 8}, "0d000100d202964900000000"},
      {{"{skn1#.32b42}", "(13,-2,0,42)", 4}, "0d00ffff2a00000000000000"},
      {{"{skn1t}", "(3,-1,0)", 8}, "0300ffff0000000000000000"},
      {{"{skn1hi.hcclsk0*}", "(9,0,0,2)", 8}, "090000000200000000000000"},
      {{"{skn1event_addr200000*}", "(17,200000,0)", 8}, "11000000400d030000000000"},
      {{"{skn1i_desc1}", "(4,1,1)", 112}, "040001000100000000000000"},
      {{"{skn1ws*}", "(2,-1,0)", 128}, "0200ffff0000000000000000"},
      {{"{skn1}", "(12,-1,0)", 8}, "0c00ffff0000000000000000"},
      {{"{skn1.32b}", "(12,-2,0)", 4}, "0c00feff0000000000000000"},
  };
  for (const auto& [vector, bytes] : vectors) {
    const std::vector<ArgDesc> descs = parse_full(vector.format);
    check(vector, descs);
    CHECK(to_hex({reinterpret_cast<const char*>(descs.data()), sizeof(ArgDesc)}) == "1000000001000000" + bytes);
  }
}

TEST_CASE("malformed args formats are refused, also those that GE misreads") {
  const auto formats = split(
      "{xxx}|{hehe}|{ }|{#}|{hi.hcom}|{hi.hcom[xx]}|{hi.unsupported}|{i0|i0}|{i0} {o0}|{i}|{.64b}|{overflow}|"
      "{tiling_context.x}|{sknt}|{skn1skn1t}|{i_desc*}|{table}|{offset1}|{ix1y}|{i-1}|{ws}|{event_addr}|{hi.hcom0}|"
      "{#12abc}|{#0x10}|{#-1}|{#.32b4294967296}|{skn1ws40000}|{#18446744073709551616}|{#1*}|{i2147483648*}|{i0**}|"
      "{{i0}}|{*}|{7}|{t0}|{t*}|{t_ffts}|{event_addr1}|{skn2147483647t}|{i+1}|{.32b1}",
      '|');
  for (const std::string_view format : formats) {
    INFO(format);
    CHECK(error_of([&] { parse_full(format); }) != "no error");
    CHECK(error_of([&] { parse_literal(format); }) != "no error");
  }
}

TEST_CASE("an args error says what was expected") {
  const std::pair<std::string, std::string> cases[] = {
      {"{i2}", "'{i2}' is out of range: the operator has 2 inputs"},
      {"{i_instance3}", "has 3 connected inputs"},
      {"{o_desc2}", "has 2 outputs"},
      {"{i_desc0}", "needs a dynamic port"},
      {"{skn7t}", "names op 7"},
      {"{skn1i*}", "exactly one"},
      {"{skn1ws40000}", "index above 32767"},
      {"{#.32b-1}", "from 0 to 4294967295"},
      {"{ws}", "expected {ws*}, {wsK} or {wsK*}"},
      {"{hi.hcom0}", "expected {hi.hcomK*}"},
      {"{i_instanse0*}", "did you mean 'i_instance'"},
      {"{table}", "unknown args token '{table}'"},
  };
  for (const auto& [format, message] : cases) {
    CHECK_THAT(error_of([&, &format = format] { parse_full(format); }), Contains(message));
  }
}

TEST_CASE("declared sizes count every instance, absent inputs and unknown ranks") {
  const Signature op{
      {{PortKind::Dynamic, std::vector<int32_t>(12, 1)}, {PortKind::Optional}, {PortKind::Dynamic, {-1}}}};
  CHECK(size_of(parse("{i0*}", op), op) == 96);
  CHECK(size_of(parse("{i1*}", op), op) == 8);
  CHECK(size_of(parse("{i_desc2*}", op), op) == 8 + 16 + 8 * 25);
}

TEST_CASE("random args formats survive printing and the trip through a member") {
  Random random(4);
  const std::vector<std::string_view> fixed =
      split("i1|i1*|o0|i_desc1|o_desc1*|o_instance1|ws*|t||.32b|t_ffts.tail", '|');
  for (int round = 0; round < 300; ++round) {
    const std::string format = fmt::format("{{#{}}}{{#.32b{}}}{{event_addr{}*}}{{hi.tilefwk{}*}}{{ws{}}}{{{}}}",
                                           random.next(), random.next() >> 32, random.below(INT32_MAX),
                                           random.below(32768), random.below(32768), fixed[random.below(fixed.size())]);
    const std::vector<ArgDesc> descs = parse_full(format);
    REQUIRE(parse_full(print(descs)) == descs);
    REQUIRE(print(parse_literal(format)) == format);
    for (const ArgDesc& desc : descs) {
      const ArgDesc wrapped = to_member(1, desc);
      REQUIRE(from_member(wrapped).op_id == 1);
      REQUIRE(from_member(wrapped).desc == desc);
      REQUIRE(from_member(desc).op_id == kNoMember);
      REQUIRE(parse_full(print({&wrapped, 1})) == std::vector{wrapped});
    }
  }
  CHECK_THAT(error_of([] { to_member(2, parse_full("{skn1t}")[0]); }), Contains("do not nest"));
}

}  // namespace
}  // namespace omc::args
