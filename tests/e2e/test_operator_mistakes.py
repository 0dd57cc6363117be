"""What the authors of custom operators get wrong, and how omc names it."""

import json
import os

import numpy as np
from harness import BUILD, OmcTest, graph, node, tensor
from onnx import TensorProto, helper

PLUGINS = BUILD / "testdata/plugins"
PROBE = f"--op_plugin={PLUGINS}/libprobe.so"
ATTENTION = f"--op_plugin={PLUGINS}/libprefix_attention.so"
DEEDS = {"segv": "crashes on a bad address", "stack": "crashes on a bad address", "abort": "aborts", "trap": "a trap",
         "exit": "calls exit", "quick_exit": "calls exit", "damage": "aborts, and has damaged omc's memory",
         "thread_abort": "aborts, on a thread of its own", "thread_exit": "calls exit, on a thread of its own"}


def unruly(**attrs):
    return graph([node("culprit", ["x"], op="Unruly", attrs=attrs)])


def chain_onnx(*ops, batch=16, stored=True):
    """All ops but Relu are outside the standard, and the model stores their shapes if `stored`."""
    nodes = [helper.make_node(op, [f"t{at}"], [f"t{at + 1}"], f"n{at}", domain="" if op == "Relu" else "example")
             for at, op in enumerate(ops)]
    infos = [helper.make_tensor_value_info(f"t{at}", TensorProto.FLOAT16, [batch, 16]) for at in range(len(ops) + 1)]
    body = helper.make_graph(nodes, "g", infos[:1], infos[-1:], value_info=infos[1:-1] if stored else [])
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("example", 1)]
    return helper.make_model(body, opset_imports=opsets).SerializeToString()


class Crashes(OmcTest):
    def left(self):
        return sorted(path.name for path in self.folder.rglob("*"))

    def test_in_an_operator(self):
        for how, deed in DEEDS.items():
            with self.subTest(how):
                self.assertRegex(self.refusal(unruly(how=how), PROBE, "--plan_cache=cache"),
                                 f"error: node 'culprit': plugin '.*libprobe.so': DeclareLaunchArgs .*{deed}")
                self.assertEqual(self.left(), ["refused.json"])

    def test_while_the_plugin_is_loaded(self):
        source = self.write("model.json", unruly())
        for how in ("segv", "abort", "exit"):
            done = self.omc("compile", source, "--output=model", "--format=json", PROBE, status=2,
                            env={**os.environ, "PROBE_AT_LOAD": how})
            for text in (done.stderr, done.stdout):
                self.assertRegex(text, f"libprobe.so': while it is loaded, it {DEEDS[how]}")
            self.assertEqual(self.left(), ["model.json"])

    def test_in_a_host_kernel(self):
        np.save(self.folder / "x.npy", np.zeros((16, 16), "f2"))
        for how, deed in DEEDS.items():
            with self.subTest(how):
                self.compile(unruly(host=how), PROBE)
                done = self.omc("replay", "model.om", PROBE, "--input=x=x.npy", "--orders=2", f"--output={how}",
                                status=1)
                self.assertRegex(done.stdout + done.stderr, f"libprobe.so': the host kernel .* of 'culprit/.*{deed}")
                self.assertEqual([name for name in self.left() if name.endswith((".npy", ".tmp"))], ["x.npy"])

    def test_what_an_operator_prints_leaves_json_whole(self):
        done = self.compile(unruly(how="print"), PROBE, "--format=json")
        self.assertEqual((json.loads(done.stdout)["warnings"], done.stderr), ([], "a word from the plugin\n"))

    def test_a_chdir_moves_no_file(self):
        (self.folder / "elsewhere").mkdir()
        np.save(self.folder / "x.npy", np.zeros((16, 16), "f2"))
        self.write("model.json", unruly(how="chdir", host="chdir"))
        moving = {"env": {**os.environ, "PROBE_AT_LOAD": "chdir"}}
        self.omc("compile", "model.json", "--output=model", PROBE, "--plan_cache=cache", **moving)
        self.omc("replay", "model.om", PROBE, "--input=x=x.npy", "--output=run", **moving)
        self.assertEqual(list((self.folder / "elsewhere").iterdir()), [])
        self.assertLessEqual({"model.om", "cache", "replay.json"}, set(self.left()))


class Warnings(OmcTest):
    def test_an_op_that_nothing_claims(self):
        source = self.write("model.onnx", chain_onnx("Relu", "Prob", "Probe", "Prob"))
        self.assertEqual(self.compile(source).stderr.count("outside the ONNX standard"), 2)
        warnings = self.compile(source, PROBE, "--plan_cache=cache").stderr
        self.assertRegex(warnings, r"operator 'Prob' of 2 nodes \('n1', 'n3'\) is outside .*did you mean 'Probe'")
        self.assertEqual(warnings.count("outside the ONNX standard"), 1)

        self.write("rules.json", {"omc_annotations": 1, "rules": [{"op": "Prob", "core": "aic"}]})
        self.assertNotIn("outside", self.compile(source, "--plan_cache=cache", "--annotations=rules.json").stderr)

        library = self.read_json("model/missing_kernels.json")
        for entry in library["kernels"]:
            entry.update(binary=self.write("k.o", "code").name, kernel="k", core="aiv", block_dim=1)
        self.write("library.json", library)
        self.assertNotIn("outside", self.compile(source, "--plan_cache=cache", "--kernel_library=library.json").stderr)

    def test_a_node_without_types_learns_why_no_plugin_gave_them(self):
        source = self.write("model.onnx", chain_onnx("Prob", "Relu", stored=False))
        self.assertRegex(self.omc("compile", source, "--output=model", PROBE, status=2).stderr,
                         "unknown operator 'Prob' .*did you mean 'Probe'")
        for op, cause in (("Prob", "no plugin has the op type 'Prob'; did you mean 'Probe'"),
                          ("Unruly", "'Unruly' of the plugin 'libprobe.so' has no InferShape")):
            errors = self.refusal(graph([{"name": "a", "op": op, "inputs": ["x"], "outputs": ["a"]}], ["a"]), PROBE)
            self.assertRegex(errors, rf"\A.*node 'a': .*{cause}.*\n\Z")

    def test_a_plugin_that_serves_no_node(self):
        for fields, flag, cause in (
                ({"op": "PrefixAtention"}, ATTENTION, "'PrefixAttention', and no node .*did you mean 'PrefixAtention'"),
                ({}, ATTENTION, "it registers 'PrefixAttention', and no node has such an op type"),
                ({"op": "Probe", "args": "{o0*}"}, PROBE, "'Probe', such as 'a', bring kernels of their own"),
                ({}, f"--op_plugin={PLUGINS}/libtest_kernels.so", "it registers no operator")):
            self.assertRegex(self.compile(graph([node("a", ["x"], **fields)]), flag).stderr,
                             f"the plugin '.*[.]so' serves no node: .*{cause}")
        self.assertEqual(self.compile(unruly(), PROBE, f"--op_plugin={PLUGINS}/../plugins/libprobe.so").stderr, "")

    def test_gears_repeat_no_warning(self):
        source = self.write("model.onnx", chain_onnx("Relu", "Prob", "Relu", batch="n"))
        flags = ["--input_shape=t0:-1,16", "--dynamic_batch_size=1,2,4"]
        warnings = self.compile(source, ATTENTION, *flags).stderr
        self.assertEqual([warnings.count(text) for text in ("outside the ONNX", "serves no node")], [1, 1])

    def test_host_kernels_that_serve_no_node(self):
        kernels = f"--op_plugin={PLUGINS}/libtest_kernels.so"
        np.save(self.folder / "x.npy", np.zeros((16, 16), "f2"))
        self.compile(graph([node("a", ["x"], kernel="acumulate")]))
        self.assertRegex(self.omc("replay", "model.om", kernels, "--output=run", "--input=x=x.npy", status=2).stderr,
                         "registers 'accumulate'; did you mean 'acumulate'")
        self.compile(unruly(), PROBE)
        self.assertRegex(self.omc("replay", "model.om", kernels, PROBE, "--output=run", "--input=x=x.npy").stderr,
                         r"\A.*libtest_kernels.so' serves no node.*\n\Z")

    def test_unordered_writers_are_named_in_the_words_of_a_plugin_and_by_verify(self):
        description = graph([node("n", ["x"], op="Careless")])
        for flags in ([PROBE], []):
            warnings = self.compile(description, "--plan_cache=cache", *flags).stderr
            self.assertRegex(warnings, "may write workspace 0 at the same time.* token .*ReadOnly")
            self.assertRegex(warnings, "never rejoins.* token")
            self.assertNotRegex(warnings, "`(after|reads)`")
        self.assertIn("they write different parts: 'n:ws0' by 'n/#0' and 'n/#1'", self.omc("verify", "model.om").stdout)

    def test_ordered_writers_get_no_note(self):
        launches = [{"name": "a", "args": "{o_instance0*}", "attached_stream": "side"},
                    {"args": "{o_instance0*}", "after": ["a"]}]
        self.compile(graph([{"name": "n", "op": "Op", "outputs": [tensor("y")], "launches": launches}]))
        self.assertNotIn("different parts", self.omc("verify", "model.om").stdout)

    def test_the_count_of_unlinked_kernels_is_that_of_the_library_to_fill_in(self):
        nodes = [node("a", ["x"]), node("b", ["a"]), node("c", ["b"], attrs={"axis": 1}), node("d", ["c"], shape=[4]),
                 node("e", ["d"], op="Other")]
        self.assertIn("4 unlinked kernels under 2 names", self.compile(graph(nodes)).stdout)
        self.assertEqual(len(self.read_json("model/missing_kernels.json")["kernels"]), 4)
        self.assertEqual(self.read_json("model/summary.json")["unlinked_count"], 4)
        self.assertIn("4 unlinked kernels", self.omc("verify", "model.om").stdout)
        self.assertRegex(self.omc("dump", "model.om").stdout, "unlinked +4 kernels")
        self.assertIn("no binary for 4 kernels", self.refusal(graph(nodes), "--require_kernels"))
        self.assertIn("1 unlinked kernel (", self.compile(graph([dict(one, kernel="k") for one in nodes])).stdout)
