#include "om/args_table.h"

#include <catch2/catch.hpp>

#include "helpers.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::om {
namespace {

using Catch::Contains;
using test::error_of;
using Names = std::vector<std::string>;
using Numbers = std::vector<int64_t>;

constexpr OpId kSubject(1);

// Op 1 reads x, nothing and a constant. Ops 2 and 3, with ids 2 and 9, are its members; only op 2 has tiling data.
Model sample() {
  Model model{.base_addr = 0x1000, .weight_addr = 0x9000, .tilings = {{"abcd"}}};
  model.ops.add({.name = "data", .outputs = {{{"x"}}, {}}});
  model.ops.add({.name = "op",
                 .id = 1,
                 .inputs = {{OpId(0), 0, {.type = {DType::Undefined, {2, 3}}}, 0x10}, {}, {OpId(0), 1, {}, 0x20, true}},
                 .outputs = {{{"y"}, 0x30}},
                 .workspaces = {{0x40, 64}, {0x50, 1}}});
  model.ops.add({.name = "first", .id = 2, .parent = kSubject, .outputs = {{{}, 0x60}}, .tiling = 0});
  model.ops.add({.name = "second", .id = 9, .parent = kSubject, .inputs = {{OpId(2), 0, {}, 0x60}}});
  return model;
}

ArgsTable table_of(const Model& model, const std::string& format, TaskType type = TaskType::Kernel) {
  return assemble_args(model, {.type = type, .op = kSubject, .kernel = KernelTask{.args_format = format}});
}

// "kind[index]=value" for each slot, with the value in hex.
std::string summary(const std::vector<Slot>& slots) {
  Names parts;
  for (const Slot& slot : slots) parts.push_back(fmt::format("{}{}={:x}", name_of(slot.kind), slot.index, slot.value));
  return join(parts, " ");
}

std::string slots_of(const Model& model, const std::string& format, TaskType type = TaskType::Kernel) {
  return summary(table_of(model, format, type).slots);
}

std::string refusal(const Model& model, const std::string& format, TaskType type = TaskType::Kernel) {
  return error_of([&] { table_of(model, format, type); });
}

TEST_CASE("a plain kernel's args table") {
  Model model = sample();
  CHECK(slots_of(model, "") == "input0=1010 input2=9020 output0=1030 workspace0=1040 workspace1=1050");
  CHECK(slots_of(model, "{i*}{i_instance1*}") == "input0=1010 null0=0 input2=9020 input2=9020");
  CHECK(slots_of(model, "{ffts_addr}{t}{#.32b7}{.32b}{t_ffts.tail}{overflow_addr}{ws1}", TaskType::AllKernel) ==
        "runtime0=0 null0=0 value0=7 null0=0 workspace1=1050");
  CHECK(to_hex(args_bytes(table_of(model, "{o0*}{#.32b7}"))) == "30100000000000000700000000000000");

  model.ops[kSubject].attrs = {{"globalworkspace_type", int64_t{0}}};
  model.ops[kSubject].tiling = 0;
  CHECK(slots_of(model, "{overflow_addr}{t}") == "runtime0=0 tiling0=0");

  CHECK_THAT(refusal(model, "{i3*}"), Contains("has 3 inputs"));
  CHECK_THAT(refusal(model, "{i_instance2*}"), Contains("has 2 connected inputs"));
  CHECK_THAT(refusal(model, "{ws2*}"), Contains("has 2 workspaces"));
  CHECK_THAT(refusal(model, "{skn2t}"), Contains("only in a SUPER_KERNEL"));
}

TEST_CASE("an AI CPU task's addresses follow its head") {
  const ArgsTable table =
      assemble_args(sample(), {.op = kSubject, .kernel = KernelTask{.kernel_type = KernelType::AiCpu}});
  CHECK(table.head_bytes == 20);
  CHECK(summary(table.slots) == "input0=1010 input2=9020 output0=1030");
}

TEST_CASE("a declared launch takes only instances, workspaces and values") {
  Model model = sample();
  CHECK(slots_of(model, "{o_instance0*}{ws1*}{#5}{}", TaskType::CustomKernel) ==
        "output0=1030 workspace1=1050 value0=5 null0=0");
  CHECK(slots_of(model, "", TaskType::CustomKernel).empty());
  for (const char* format : {"{i0*}", "{t}", "{ffts_addr}"}) {
    CHECK_THAT(refusal(model, format, TaskType::CustomKernel), Contains("cannot take"));
  }
  model.ops[kSubject].workspaces.edit().resize(17);
  CHECK_THAT(refusal(model, "{ws*}", TaskType::CustomKernel), Contains("room for 16"));
}

TEST_CASE("port attributes decide what a port token names") {
  Model model = sample();
  Op& op = model.ops[kSubject];
  op.origin = Origin::Foreign;
  CHECK(slots_of(model, "{i*}").empty());
  CHECK_THAT(refusal(model, "{i0*}"), Contains("has 0 inputs"));

  op.inputs.erase(op.inputs.begin() + 1);
  op.attrs = {{"_ir_inputs_key", Names{"bias", "b", "none"}},
              {"_ir_inputs_value", Numbers{1, 2, 2}},
              {"_input_name_key", Names{"b1", "b0"}},
              {"_input_name_value", Numbers{1, 0}}};
  CHECK(slots_of(model, "{i*}") == "null0=0 input0=1010 input1=9020");
  CHECK(slots_of(model, "{i1}{i2*}") == "input0=1010 input1=9020");

  const ArgsTable table = table_of(model, "{i_desc1}{#1}{i_desc2}");
  CHECK(summary(table.slots) == "descriptor0=0 value0=1 descriptor8=0");
  CHECK(summary(table.blocks) ==
        "value0=30 value0=100000002 value0=2 value0=3 value0=100000001 value0=1 input0=1010 input1=9020 value0=8");

  op.attrs[1].value = Numbers{1, 2, 0};
  CHECK_THAT(refusal(model, "{i0*}"), Contains("required port 'none'"));
  op.attrs[1].value = Numbers{1};
  CHECK_THAT(refusal(model, "{i0*}"), Contains("_ir_inputs_value has 1 number"));
}

TEST_CASE("a SuperKernel's slots are grouped by member") {
  const Model model = sample();
  const ArgsTable table =
      table_of(model, "{skn9i0*}{skn2o0*}{ws0*}{skn9#42}{skn2t}{skn9event_addr1073741823*}", TaskType::SuperKernel);
  Names lines;
  for (const Slot& slot : table.slots) {
    lines.push_back(
        fmt::format("{} {} {:x} {}", model.ops[slot.owner].name, token_of(slot), slot.value, describe(model, slot)));
  }
  CHECK(lines == Names{"second {i0*} 1060 input 0 (first:0)", "second {#42} 2a value 42",
                       "second {event_addr1073741823*} 0 cell of memory event 1073741823",
                       "first {o0*} 1060 output 0 (first:0)", "first {t} 0 tiling data, 4 bytes",
                       "op {ws0*} 1040 workspace 0, 64 bytes"});

  CHECK_THAT(refusal(model, "{skn9t}", TaskType::SuperKernel), Contains("member 'second'") && Contains("needs tiling"));
  CHECK_THAT(refusal(model, "{skn3t}", TaskType::SuperKernel), Contains("not in the SuperKernel's sub-graph"));
  CHECK_THAT(refusal(model, "{skn0t}", TaskType::SuperKernel), Contains("not in the SuperKernel's sub-graph"));
  CHECK_THAT(refusal(model, "{skn2i*}", TaskType::SuperKernel), Contains("exactly one"));
  CHECK_THAT(refusal(model, "", TaskType::SuperKernel), Contains("is empty"));
}

}  // namespace
}  // namespace omc::om
