"""Plugins that are written against GE's interface."""

import struct
import subprocess

from exporting import ExportTest
from harness import BUILD, ROOT, TESTDATA, graph, tensor
from kernel_files import ascend_elf

PROBE = f"--op_plugin={BUILD}/testdata/plugins/libge_probe.so"
ROW_NORM = f"--op_plugin={BUILD}/testdata/plugins/libge_row_norm.so"
BF16, INT4, ND = 27, 29, 2


def probe(name="a", inputs=("x",), **attrs):
    return {"name": name, "op": "GeProbe", "inputs": inputs, "outputs": [name], "attrs": {"count": 7, **attrs}}


def update(**attrs):
    only = {"name": "a", "op": "GeUpdate", "inputs": ["x", "k", "v"], "outputs": [tensor("k2"), tensor("v2")],
            "attrs": {"binary": "update.o", "parts_count": 1, **attrs}}
    return graph([only], inputs=[tensor(name) for name in "xkv"])


def values(*numbers):
    return "".join(f"{{#{number}}}" for number in numbers)


def facts(*records):
    return b"".join(struct.pack("<HH", kind, len(value)) + value for kind, value in records)


class GeInterface(ExportTest):
    def test_the_example_and_its_extras(self):
        made, = self.export(TESTDATA / "examples/ge_row_norm.json", ROW_NORM)["nodes"]
        self.assertEqual((made["outputs"], made["workspaces"]), ([tensor("y", [64, 896])], [3584, 512]))
        self.assertEqual([(launch["kernel"], launch.get("attached_stream"), launch["block_dim"], launch["cost_us"])
                          for launch in made["launches"]],
                         [("widen", "side", 1, 3), ("square", None, 8, 6), ("divide", None, 8, 6)])
        last = made["launches"][2]
        self.assertEqual((last["args"], last["after"], last["reads"]),
                         ("{i_instance0*}{ws0*}{ws1*}{o_instance0*}{#64}{#896}", ["launch0", "launch1"],
                          ["ws0", "ws1"]))

    def test_ports_and_attributes_follow_the_prototype(self):
        given = probe("given", ["x", "", "n", "x"], scale=2, flag=0, axes=[9], factors=[1.5, 2], dtype=3,
                      pads=[[], [0, 8]])
        description = graph([probe("defaults", ["x", "x"]), given], ["defaults", "given"],
                            constants=[dict(tensor("n", [1], "int32"), fill=3)])
        defaults, given = self.export(description, PROBE, ROW_NORM)["nodes"]
        self.assertEqual(defaults["outputs"] + given["outputs"],
                         [tensor("defaults", [16, 16, 1], "bfloat16"), tensor("given", [16, 16, 3], "int32")])
        self.assertEqual(defaults["launches"][0]["args"], "{o_instance0*}" + values(512, BF16, ND)
                         + "{i_instance0*}{i_instance1*}" + values(1, 0, 7, 50, 1, 2, 0, 5))
        self.assertEqual(given["launches"][0]["args"], "{o_instance0*}" + values(3072, 3, ND)
                         + "{i_instance0*}{i_instance1*}{i_instance2*}" + values(0, 1, 7, 200, 0, 9, 2, 8))

    def test_descriptions_of_ports_and_sizes_of_dtypes(self):
        description = graph([probe(inputs=["x", "", "n", "x"], mode="descs", dtype=INT4)], ["a"],
                            constants=[dict(tensor("n", [1], "int32"), fill=2)])
        launch, = self.export(description, PROBE)["nodes"][0]["launches"]
        self.assertEqual(launch["args"], "{o_instance0*}" + values(1, 2, 4, 2, ND))

    def test_what_only_omc_has(self):
        launch, = self.export(graph([probe(mode="extras")], ["a"]), PROBE)["nodes"][0]["launches"]
        self.assertEqual([launch[key] for key in ("core", "name", "collective", "tiling")],
                         ["aic", "a", "ranks", b"Ge".hex()])

    def test_compile_comes_first_and_an_output_named_like_an_input_is_its_alias(self):
        self.write("update.o", b"code")
        exported = self.export(update(), PROBE)
        self.assertEqual(self.files("export")[exported["kernels"]["update"]["binary"]], b"code")
        self.assertEqual(exported["nodes"][0]["alias"], [[0, 1], [1, 2]])

    def test_the_binary_gives_the_kind_of_core(self):
        def kind(number):
            return 1, struct.pack("<I", number)

        mix = facts(kind(4), (3, struct.pack("<HH", 1, 1)), (2, struct.pack("<I", 1)))
        for symbols, meta, expected in ((["update"], facts(kind(2)), ("aic", None, None)),
                                        (["update"], facts(kind(3)), ("aiv", None, None)),
                                        (["update_mix_aic", "update_mix_aiv"], mix, ("mix", "1:1", True)),
                                        (["other", "update"], facts(kind(2)), ("aiv", None, None))):
            self.write("update.o", ascend_elf(*symbols, sections={f".ascend.meta.{symbols[0]}": meta}))
            direct = self.export(update(), PROBE, "--plan_cache=cache")
            launch, = direct["nodes"][0]["launches"]
            self.assertEqual((launch["core"], launch.get("ratio"), launch.get("synchronises")), expected)
            self.assertEqual(self.export(update(), "--plan_cache=cache"), direct)

    def test_mistakes_are_named_in_the_words_of_the_interface(self):
        causes = {"status": "DeclareLaunchArgs returned GRAPH_PARAM_INVALID", "index": r"InputAddr\{2\}.* 1 connected",
                  "offset": "an `addr` that is not that of its `index`", "workspace": "MallocWorkSpace that failed",
                  "read_only": "ReadOnly names a buffer that has not been appended",
                  "number": "an address that is passed as a number", "blocks": "one CustomDataBlock for each launch"}
        nodes = [probe(mode, mode=mode) for mode in causes]
        nodes += [dict(probe("bare"), attrs={}), probe("absent", ["", "x"]), probe("kind", scale="big"),
                  probe("dtype", dtype=13), dict(probe("many"), outputs=["m", "n"]),
                  dict(probe("unknown"), op="GeWithoutPrototype")]
        causes.update(bare="lacks the REQUIRED_ATTR 'count'", absent="lacks the input 'x'", kind="'scale' has another",
                      dtype="gave output 0 no dtype", many="2 outputs, but its REG_OP takes 1",
                      unknown="asks for attribute 7, but this plugin has no REG_OP")
        self.assert_refused(graph(nodes, ["status"]), flags=[PROBE])
        for name, cause in causes.items():
            self.assertRegex(self.messages, f"node '{name}': plugin '.*libge_probe.so': .*{cause}")

        description = update()
        self.assert_refused(description, "Compile returned GRAPH_FAILED", flags=[PROBE])
        del description["nodes"][0]["attrs"]["parts_count"]
        self.assert_refused(description, "give the node the attribute 'parts_count'", flags=[PROBE])

    def test_what_needs_the_toolkit_fails_to_build_and_says_what_to_do(self):
        source = self.write("toolkit.cpp", """
            #include "acl/acl_rt.h"
            #include "acl/acl_rt_compile.h"
            #include "graph/custom_op.h"
            class Eager : public ge::EagerExecuteOp {};
            void options(gert::OpCompileContext* context, ge::AscendString& value) { context->GetOption("key", value); }
            """)
        include = ROOT / "lib/plugin/include"
        done = subprocess.run(["g++", "-std=c++17", "-fsyntax-only", f"-I{include}", f"-I{include}/omc/ge", source],
                              capture_output=True, text=True)
        for advice in ("Declare each launch in DeclareLaunchArgs", "let Compile read that binary",
                       "Derive from ge::AnnotatedArgsOp", "GetSocVersion"):
            self.assertRegex(done.stderr, f"error: .*{advice}")
