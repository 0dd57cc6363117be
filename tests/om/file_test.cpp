#include "om/file.h"

#include <catch2/catch.hpp>

#include "helpers.h"
#include "lift/proof.h"
#include "om/container.h"
#include "support/error.h"
#include "support/random.h"

namespace omc::om {
namespace {

std::string written(const File& file) {
  const test::TempDir folder;
  OutputFile output(folder / "model.om");
  write_om(file, output);
  return Blob::whole_file(output.close()).read();
}

Task kernel_task(TaskType type, size_t op, uint32_t stream = 0) {
  return {.type = type,
          .stream = StreamId(stream),
          .op = OpId(op),
          .kernel = KernelTask{.block_dim = 4, .name = "k", .args = std::string(16, 'a'), .args_format = "{i0*}{o0*}"}};
}

OpId add_op(Model& model, std::string name, std::string type, OpId source, OpId parent = {}) {
  Op op{.name = std::move(name), .type = std::move(type), .id = model.ops.next_id().index(), .parent = parent};
  const TensorDesc desc{.name = op.name + "_out", .type = {DType::Float16, {2, 8}, "NCHW"}, .size = 64};
  if (source) op.inputs = {{source, 0, model.ops[source].outputs[0].desc, model.ops[source].outputs[0].offset}};
  if (op.type != "NetOutput") op.outputs = {{desc, 512 * model.ops.size()}};
  return model.ops.add(std::move(op));
}

// x -> plain -> declared -> output, which also suits a Kirin file.
Model small_model() {
  Model model{.name = "m", .soc_version = "KirinX90", .stream_num = 1, .memory_size = 8192, .weight_size = 1024};
  model.graphs = {{.name = "m"}};
  model.notes = CompileNotes{{0.1, 1.0 / 3}, {{}}, {"unlinked"}};
  model.kernels = {{"k", Blob("\177ELF")}};
  model.weights = {{512, Blob("weights")}};
  const OpId x = add_op(model, "x", "Data", {});
  model.ops[x].attrs = {{"index", int64_t{0}}};
  model.ops[x].outputs[0].desc.zero_copy = true;
  const OpId plain = add_op(model, "plain:\xff", "Op", x);
  model.ops[plain].inputs.emplace_back();
  model.ops[plain].kernel = share({"k", "entry", "RT_DEV_BINARY_MAGIC_ELF", "digest"});
  model.ops[plain].launches = {{.core = Core::Mix, .block_dim = 4, .cost_us = 0.1 + 0.2}};
  model.ops[plain].in_place = {{0, 0}};
  model.ops[plain].attrs = {{"f", 0.0F}, {"none", std::vector<std::string>()}, {"value", false}};
  const OpId declared = add_op(model, "declared", "Op", plain);
  model.ops[declared].declares_launches = true;
  model.ops[declared].control_inputs = {x};
  model.ops[declared].kernel = share({.magic = "RT_DEV_BINARY_MAGIC_ELF_AIVEC"});
  model.ops[declared].workspaces = {{4096, 512}};
  model.ops[declared].launches = {{.name = "first", .read_only_workspaces = {0}}};
  add_op(model, "out", "NetOutput", declared);
  model.tasks = {kernel_task(TaskType::Kernel, 1),
                 kernel_task(TaskType::CustomKernel, 2),
                 {.type = TaskType::EndGraph, .stream = StreamId(0)}};
  return model;
}

Model full_model() {
  Model model = small_model();
  model.stream_num = 2;
  model.event_num = 1;
  model.notes->streams.push_back({StreamRole::Attached, "key", StreamId(0)});
  model.ops[OpId(2)].attached_streams = {StreamId(1)};
  model.tilings = {{"tiling", 7, 4, {512}}};
  model.super_kernels = {{"scope", "fingerprint", "options", true, "why"}};
  model.members = {{{"MACRO"}, 0x30, 1, "label", {9}, {8}}};
  const OpId fused = add_op(model, "sk", "SuperKernel", OpId(1));
  model.ops[fused].super_kernel = 0;
  const OpId member = add_op(model, "member", "Op", {}, fused);
  const OpId inner = add_op(model, "g_innerdata_0", "Data", {}, fused);
  model.ops[member].inputs = {{inner}};
  model.ops[member].member = 0;
  model.ops[member].tiling = 0;
  add_op(model, "g_inner_netoutput", "NetOutput", member, fused);
  const OpId weight = add_op(model, "w", "Const", {});
  model.ops[weight].outputs[0].desc.data_offset = 512;
  model.tasks.insert(model.tasks.begin(),
                     {kernel_task(TaskType::SuperKernel, fused.index(), 1),
                      kernel_task(TaskType::AllKernel, 1),
                      {.type = TaskType::MemcpyAsync, .stream = StreamId(1), .op = OpId(1), .copy = CopyTask{1, 2, 3}},
                      {.type = TaskType::EventRecord,
                       .stream = StreamId(1),
                       .op = fused,
                       .event = EventId(0),
                       .reason = Reason::Join}});
  return model;
}

}  // namespace

TEST_CASE("what is read back is written to the same bytes") {
  const File file = GENERATE(File{.models = {full_model()}}, File{.mobile = true, .models = {small_model()}});
  const std::string bytes = written(file);
  const File back = read_om(Blob(bytes));
  CHECK(back.mobile == file.mobile);
  CHECK(back.models[0].defects.empty());
  CHECK(written({.mobile = back.mobile, .models = back.models}) == bytes);
  CHECK(written(back) == bytes);

  const Model& model = back.models[0];
  const Model& original = file.models[0];
  CHECK_FALSE(model.foreign());
  CHECK(model.attrs.empty());
  CHECK(model.notes->overheads == original.notes->overheads);
  CHECK(model.notes->streams == original.notes->streams);
  CHECK(model.tilings == original.tilings);
  CHECK(model.kernels[0].binary == original.kernels[0].binary);
  REQUIRE(model.ops.size() == original.ops.size());
  for (const OpId id : model.ops.ids()) {
    const Op& a = model.ops[id];
    const Op& b = original.ops[id];
    CHECK((a.name == b.name && a.attrs == b.attrs && a.parent == b.parent && a.control_inputs == b.control_inputs));
    CHECK((a.tiling == b.tiling && a.member == b.member && a.attached_streams == b.attached_streams));
  }
  CHECK(model.ops[OpId(1)].launches[0].cost_us == 0.1 + 0.2);
  CHECK(model.ops[OpId(1)].kernel->symbol == "entry");
  REQUIRE(model.tasks.size() == original.tasks.size());
  for (const TaskId id : model.tasks.ids()) {
    const Task& a = model.tasks[id];
    const Task& b = original.tasks[id];
    CHECK((a.type == b.type && a.stream == b.stream && a.op == b.op && a.event == b.event && a.reason == b.reason));
    if (b.kernel)
      CHECK((a.kernel->name == "k" && a.kernel->args == b.kernel->args && a.kernel->kernel_type == KernelType::AiCore));
  }
}

TEST_CASE("attributes of every kind and size are read back, also from a graph that is written in pieces") {
  using Ints = std::vector<int64_t>;
  Model model = full_model();
  Attrs& attrs = model.ops[OpId(1)].attrs = {{"", int64_t{-1}},
                                             {"float", -0.5F},
                                             {"ints", Ints{0, 127, 128, INT64_MIN}},
                                             {"no_ints", Ints()},
                                             {"floats", std::vector<float>{0, 1.5F}},
                                             {"bools", std::vector<bool>{true, false}},
                                             {"texts", std::vector<std::string>{"", "a"}},
                                             {"rows", std::vector<Ints>{{}, {1, 2}}}};
  // A size takes one more byte from 128 on, and another from 16,384 on.
  for (const size_t limit : {128, 16'384}) {
    for (size_t size = limit - 16; size <= limit; ++size)
      attrs.push_back({std::to_string(size), std::string(size, 's')});
  }
  for (const size_t op : {0, 1, 2}) model.ops[OpId(op)].attrs.push_back({"fills_a_piece", std::string(4 << 20, 'p')});

  const File back = read_om(Blob(written({.models = {model}})));
  REQUIRE(back.models[0].ops.size() == model.ops.size());
  for (const OpId id : model.ops.ids()) CHECK((back.models[0].ops[id].attrs == model.ops[id].attrs));
}

TEST_CASE("a graph lands in its place, whether it is smaller or larger than its number of ops suggests") {
  // The size of a graph takes two bytes below 16 KiB, three below 2 MiB, and then four.
  const size_t op_count = GENERATE(0, 20, 2500);
  const size_t padding = GENERATE(0, 20'000, 3 << 20);
  CAPTURE(op_count, padding);
  File file{.models = {full_model()}};
  Model& model = file.models[0];
  model.ops[OpId(1)].attrs.push_back({"padding", std::string(padding, 'p')});
  for (size_t at = 0; at < op_count; ++at) add_op(model, std::to_string(at), "Op", {});

  const std::vector<Payload> payloads = payloads_of(file);
  std::string expected = container_head(new_header(model.name, false), payloads);
  for (const Payload& payload : payloads) expected += payload.data.read();
  CHECK((written(file) == expected));
}

TEST_CASE("another compiler's file loses nothing by being read and written") {
  std::string bytes = written({.models = {full_model()}});
  bytes.replace(bytes.find("_omc_version"), 4, "_xyz");
  const File first = read_om(Blob(bytes));
  REQUIRE(first.models[0].foreign());
  const File second = read_om(Blob(written(first)));
  CHECK(written(second) == written(first));
  CHECK(written(first).size() == bytes.size());
  CHECK(second.models[0].attrs == first.models[0].attrs);
  for (const OpId id : first.models[0].ops.ids()) {
    CHECK(second.models[0].ops[id].attrs == first.models[0].ops[id].attrs);
    CHECK(second.models[0].ops[id].rest == first.models[0].ops[id].rest);
  }
}

TEST_CASE("a layout keeps its name, whether or not GE knows it") {
  CHECK(TensorFormat().get() == "ND");
  const std::string name = GENERATE("NCHW", "FRACTAL_Z:64", "");
  Model model = full_model();
  model.ops[OpId(1)].outputs[0].desc.type.format = name;
  const TensorFormat format =
      read_om(Blob(written({.models = {model}}))).models[0].ops[OpId(1)].outputs[0].desc.type.format;
  CHECK(format.get() == name);
  CHECK((format == TensorFormat(name) && format != TensorFormat("FRACTAL_Z:32")));
}

TEST_CASE("a Kirin file refuses what it has no place for") {
  const std::string message = test::error_of([] { written({.mobile = true, .models = {full_model()}}); });
  CHECK_THAT(message, Catch::Contains("node 'sk' needs a SUPER_KERNEL task"));
}

TEST_CASE("a damaged file is refused, or has every reference in range") {
  const std::string good =
      GENERATE(written({.models = {full_model()}}), written({.mobile = true, .models = {small_model()}}));
  Random random(5);
  int refused = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string bytes = good;
    for (int count = 0; count < 2; ++count) bytes[random.below(bytes.size())] = static_cast<char>(random.below(256));
    try {
      const Model model = read_om(Blob(bytes)).models.at(0);
      bool in_range = true;
      for (const Task& task : model.tasks) in_range &= !task.op || task.op.index() < model.ops.size();
      for (const Op& op : model.ops) {
        in_range &=
            (!op.tiling || *op.tiling < model.tilings.size()) && (!op.member || *op.member < model.members.size());
        for (const Input& in : op.inputs)
          in_range &= !in.source || in.port < model.ops.at(in.source.index()).outputs.size();
      }
      REQUIRE(in_range);
    } catch (const Error&) {
      ++refused;
    }
  }
  CHECK((refused > 0 && refused < 500));
}

TEST_CASE("the proof of a new plan goes by addresses") {
  const Model before = small_model();
  Model after = before;
  after.ops[OpId(1)].outputs[0].offset = 2048;
  CHECK(lift::first_difference(before, after) == "op 'declared' reads other data");
  after.ops[OpId(2)].inputs[0].offset = 2048;
  CHECK(lift::first_difference(before, after).empty());

  SECTION("a kernel that runs too early") {
    std::swap(after.tasks[TaskId(0)], after.tasks[TaskId(1)]);
    CHECK(lift::first_difference(before, after) == "op 'declared' reads other data");
  }
  SECTION("an output that is read elsewhere") {
    after.ops[OpId(3)].inputs[0].offset += 16;
    CHECK(lift::first_difference(before, after) == "op 'out' reads other data");
  }
  SECTION("another launch") {
    after.tasks[TaskId(1)].kernel->block_dim = 5;
    CHECK(lift::first_difference(before, after) == "op 'declared' has another task");
  }
}

}  // namespace omc::om
