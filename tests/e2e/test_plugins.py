"""Operator plugins and the plan cache."""

import hashlib
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from exporting import ExportTest
from harness import BUILD, ROOT, TESTDATA, graph, node
from onnx import TensorProto, helper

PROBE_FILE = BUILD / "testdata/plugins/libprobe.so"
PROBE = f"--op_plugin={PROBE_FILE}"
ATTENTION_FILE = BUILD / "testdata/plugins/libprefix_attention.so"
ATTENTION = f"--op_plugin={ATTENTION_FILE}"
EXAMPLE = TESTDATA / "examples/plugin_attention.json"
CACHE = "--plan_cache=cache"


def probing(inputs=("x",), **attrs):
    return graph([{"name": "a", "op": "Probe", "inputs": inputs, "outputs": ["y"], "attrs": attrs}], ["y"])


def entry_of(op):
    return hashlib.sha256(f"omc plan cache 1\n{op}".encode()).hexdigest()[:32]


def attention_onnx():
    inputs = [helper.make_tensor_value_info("qkv", TensorProto.FLOAT16, [8, 96]),
              helper.make_tensor_value_info("bounds", TensorProto.INT32, [3])]
    nodes = [helper.make_node("PrefixAttention", ["qkv", "bounds"], ["h"], "attention", domain="example", heads=2),
             helper.make_node("Relu", ["h"], ["y"])]
    body = helper.make_graph(nodes, "g", inputs, [helper.make_tensor_value_info("y", TensorProto.FLOAT16, None)])
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("example", 1)]
    return helper.make_model(body, opset_imports=opsets).SerializeToString()


class Plugins(ExportTest):
    def test_the_example(self):
        made = self.export(EXAMPLE, ATTENTION)["nodes"][1]
        self.assertEqual((made["outputs"][0]["shape"], made["workspaces"]), ([128, 896], [16384]))
        self.assertEqual([(launch["kernel"], launch.get("attached_stream"), launch.get("after"), launch["args"])
                          for launch in made["launches"]],
                         [("clear", "planner", None, "{ws0*}{#16384}"),
                          ("plan", "planner", ["clear"], "{i_instance1*}{ws0*}"),
                          ("attend", None, ["plan"], "{i_instance0*}{o_instance0*}{ws0*}")])
        self.assertEqual(made["launches"][2]["reads"], ["ws0"])

    def test_the_export_and_the_cache_compile_to_the_same_bytes(self):
        for source, plugin in ((EXAMPLE, ATTENTION), (self.write("probe.json", probing()), PROBE),
                               (self.write("model.onnx", attention_onnx()), ATTENTION)):
            self.compile(source, plugin, CACHE, name="direct")
            self.compile(source, CACHE, name="cached")
            self.export(source, plugin)
            self.compile("export/graph.json", name="exported")
            models = {(self.folder / f"{name}.om").read_bytes() for name in ("direct", "cached", "exported")}
            self.assertEqual(len(models), 1)

    def test_onnx_nodes(self):
        attention, relu = self.export(self.write("model.onnx", attention_onnx()), ATTENTION)["nodes"]
        self.assertEqual((len(attention["launches"]), relu["outputs"][0]["shape"]), (3, [8, 32]))

    def test_what_a_context_offers(self):
        exported = self.export(probing(["x", "", "x"], scale=2, axes=[5, 6], spare=True, binary="code"), PROBE,
                               ATTENTION, PROBE, "--soc_version=Ascend910B3")
        made = exported["nodes"][0]
        self.assertEqual(made["launches"][0]["args"],
                         "{o_instance0*}{ws0*}{i_instance0*}{#0}{i_instance1*}{#512}{#20}{#200}{#5}{#6}")
        self.assertEqual((made["workspaces"], made["attached_streams"]), ([512], ["spare"]))
        self.assertEqual((made["launches"][0]["core"], made["launches"][0]["block_dim"]), ("aic", 3))
        self.assertEqual(self.files("export")[exported["kernels"]["probe"]["binary"]], b"code")

    def test_a_node_keeps_its_own_kernel(self):
        made = self.export(graph([node("a", ["x"], op="Probe", args="{i0*}{o0*}")]), PROBE)["nodes"][0]
        self.assertNotIn("launches", made)

    def test_every_fault_names_the_plugin_and_the_node(self):
        faults = {"throw": "out of ideas", "throw_int": "unknown type", "reason": "moon", "status": "status 42",
                  "no_launch": "no launch", "no_name": "kernel_name is empty", "no_args": "found 0",
                  "many_args": "found 8193", "empty_binary": "binary is empty", "no_blocks": "block_dim",
                  "empty_key": "empty key", "foreign_stream": "stream 5", "all_attached": "main stream",
                  "bad_input": "input 1", "empty_workspace": "MallocWorkSpace", "own_token": "no earlier launch",
                  "no_token": "without a token", "token_twice": "twice", "attr_type": "another type",
                  "unwritten": r"no launch writes output 0; pass Output\(0\)", "race": "may be writing it; .* token",
                  "no_tiling": "its tiling is empty", "idle_tiling": r"pass TilingAddress\(\)",
                  "bad_alias": "no input 1", "alias_race": r"reads output 0 \(an alias of input 0\) while"}
        self.assert_refused(graph([node(name, ["x"], op="Faulty", attrs={"fault": name}) for name in faults]),
                            flags=[PROBE])
        for name, cause in faults.items():
            self.assertRegex(self.messages, f"node '{name}': plugin '.*libprobe.so': DeclareLaunchArgs .*{cause}")

    def test_disagreements(self):
        self.assert_refused(graph([node("a", ["x"], shape=[4], op="Probe")]), "node 'a'", "infers float16[16, 16]",
                            flags=[PROBE])
        self.assert_refused(graph([node(name, ["x"], op="Probe", attrs={"binary": name}) for name in "ab"]),
                            "node 'b'", "one name is one binary", flags=[PROBE])
        self.assert_refused(graph([node("a", ["x", "x"], op="PrefixAttention")]), "InferShape", "qkv must be",
                            flags=[ATTENTION])
        self.write("copy.so", PROBE_FILE.read_bytes())
        self.assert_refused(probing(), "copy.so", "already registered", flags=[PROBE, "--op_plugin=copy.so"])

    def build_in_c(self, name, body):
        source = self.write(f"{name}.c", "#include <omc/plugin.h>\n" + body)
        subprocess.run(["gcc", "-std=c99", "-Wall", "-Wpedantic", "-Werror", "-shared", "-fPIC",
                        f"-I{ROOT}/lib/plugin/include", source, "-o", self.folder / f"{name}.so"], check=True)
        return f"--op_plugin={name}.so"

    def test_a_plugin_in_c_from_a_later_header(self):
        flag = self.build_in_c("copy", """
            static int declare(const OmcApi* api, OmcContext* context, void* user) {
              struct { OmcLaunch known; int later; } launch = {{sizeof launch, user, 0, 0, 2}, 1};
              const OmcArg args[] = {{OMC_ARG_INPUT, 0, 0}, {OMC_ARG_OUTPUT, 0, 0}};
              launch.known.stream_id = api->stream_id(context);
              return api->add_launch(context, &launch.known, args, 2, NULL, 0, NULL);
            }
            uint32_t omc_plugin_abi_version(void) { return 1; }
            int omc_plugin_register(const OmcApi* api, OmcContext* context) {
              const OmcOp op = {sizeof op, "Op", NULL, declare, "copy"};
              return api->add_op(context, &op);
            }""")
        launch, = self.export(graph([node("a", ["x"])]), flag)["nodes"][0]["launches"]
        self.assertEqual((launch["kernel"], launch["args"]), ("copy", "{i_instance0*}{o_instance0*}"))

    def test_libraries_that_cannot_be_used(self):
        self.write("text.so", "hello")
        flags = [self.build_in_c("newer", "uint32_t omc_plugin_abi_version(void) { return 2; }"),
                 self.build_in_c("other", "int unrelated;"), "--op_plugin=text.so", "--op_plugin=none.so"]
        self.assert_refused(probing(), "'newer.so': it has ABI version 2", "'other.so': it exports no",
                            "'text.so': cannot load", "'none.so': No such file", flags=flags)


class PlanCache(ExportTest):
    def test_another_signature_is_never_restored(self):
        self.export(probing(scale=1), PROBE, CACHE)
        reshaped = probing(scale=1)
        reshaped["inputs"][0]["shape"] = [256]
        for description, flags in ((probing(scale=2), []), (reshaped, []), (probing(["x", "x"], scale=1), []),
                                   (probing(scale=1), ["--soc_version=Ascend910B3"])):
            self.assert_refused(description, "node 'a'", "--op_plugin=libprobe.so", flags=[CACHE, *flags])

    def test_a_new_build_replaces_the_old(self):
        for scale in (1, 2):
            self.export(probing(scale=scale), PROBE, CACHE)
        self.write("libprobe.so", PROBE_FILE.read_bytes() + b"\0")
        self.export(probing(scale=1), "--op_plugin=libprobe.so", CACHE, env={**os.environ, "PROBE_BINARY": "new"})
        restored = self.export(probing(scale=1), CACHE, name="restored")
        self.assertEqual(self.files("restored")[restored["kernels"]["probe"]["binary"]], b"new")
        self.assert_refused(probing(scale=2), "latest build", flags=[CACHE])

    def test_a_new_build_replaces_the_old_for_ops_that_the_model_does_not_use(self):
        rebuilt, without_the_op = PROBE_FILE.read_bytes() + b"\0", ATTENTION_FILE.read_bytes()
        for name, build in (("libprobe.so", rebuilt), ("renamed.so", rebuilt), ("libprobe.so", without_the_op)):
            self.export(probing(), PROBE, CACHE)
            self.export(probing(), CACHE)
            self.write(name, build)
            self.export(graph([node("plain", ["x"])]), f"--op_plugin={name}", CACHE)
            self.assert_refused(probing(), "latest build", f"--op_plugin={name}", flags=[CACHE])

    def test_two_plugins_of_one_file_name_in_one_compile(self):
        self.write("other/libprobe.so", ATTENTION_FILE.read_bytes())
        for source in (probing(), EXAMPLE):
            self.export(source, PROBE, "--op_plugin=other/libprobe.so", CACHE)
        for source in (probing(), EXAMPLE):
            self.export(source, CACHE)

    def test_a_lost_record_does_not_make_a_plain_node(self):
        typed = graph([node("a", ["x"], op="Probe")])
        clean = self.export(typed, PROBE, CACHE)
        (self.folder / f"cache/{entry_of('Probe')}.op").unlink()
        self.assert_refused(typed, "node 'a'", ".op' is missing", "--op_plugin=libprobe.so", flags=[CACHE])
        self.export(typed, PROBE, CACHE)
        self.assertEqual(self.export(typed, CACHE), clean)

    def test_damage_is_reported_and_mended(self):
        clean = self.export(probing(), PROBE, CACHE)
        entries = self.files("cache")
        others = tuple(map(entry_of, ("Faulty", "Update", "Unruly", "Careless")))
        used = {name: content for name, content in entries.items() if not name.startswith(others)}
        self.assertEqual(sorted(name.split(".")[1] for name in used),
                         ["kernel", "op", "plan", "plugin", "seen", "shapes"])
        for name, content in used.items():
            for damaged in (b"", content[:-1] + bytes([content[-1] ^ 1])):
                self.write(f"cache/{name}", damaged)
                self.assert_refused(probing(), name, "damaged", flags=[CACHE])
                self.assertEqual(self.export(probing(), PROBE, CACHE), clean)
                self.assertIn(name, self.messages)
                self.assertEqual(self.files("cache"), entries)

    def test_a_missing_folder_is_not_an_empty_cache(self):
        self.assert_refused(graph([node("a", ["x"], op="Probe")]), "'cache' is no folder", flags=[CACHE])

    def test_parallel_compiles_share_a_cache(self):
        nodes = [node(f"n{i}", ["x"], op="Probe", attrs={"scale": i % 20}) for i in range(100)]
        source = self.write("many.json", json.dumps(graph(nodes)))
        with ThreadPoolExecutor(4) as pool:
            runs = list(pool.map(lambda i: self.omc("export", source, f"--output=run{i}", PROBE, CACHE), range(4)))
        self.assertEqual([run.stderr for run in runs], [""] * 4)
        self.assertEqual(sum(name.endswith(".plan") for name in self.files("cache")), 20)
        self.assertEqual(self.export(source, CACHE), self.read_json("run0/graph.json"))
