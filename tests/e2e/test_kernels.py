"""Kernel metadata, kernel libraries and profiles."""

import hashlib

from exporting import ExportTest
from harness import graph, node
from kernel_files import ascend_elf
from onnx import TensorProto, helper

CUBE = "RT_DEV_BINARY_MAGIC_ELF_AICUBE"
LIBRARY = "--kernel_library=kernels/library.json"
TYPE = {"dtype": "float16", "shape": [16, 16]}


class KernelTest(ExportTest):
    def write_meta(self, name="add", binary=ascend_elf("add_0"), **fields):
        self.write(f"kernels/{name}.o", binary)
        self.write(f"kernels/{name}.json", {
            "binFileName": name, "binFileSuffix": ".o", "kernelName": "add_0", "magic": CUBE, "blockDim": 8,
            "workspace": {"num": 1, "size": [4096], "type": [0]}, "sha256": hashlib.sha256(binary).hexdigest(),
            "opParaSize": 0, "other": [], **fields})


class Metadata(KernelTest):
    def using(self, *nodes):
        return graph(list(nodes) or [node("a", ["x"])], kernels={"Op": {"meta": "kernels/add.json"}})

    def test_it_gives_defaults(self):
        self.write_meta()
        exported = self.export(self.using(node("a", ["x"]), node("b", ["a"], block_dim=2, workspaces=[])))
        self.assertEqual([(n["core"], n["block_dim"], n.get("workspaces")) for n in exported["nodes"]],
                         [("aic", 8, [4096]), ("aic", 2, None)])
        kernel = exported["kernels"]["Op"]
        self.assertEqual((kernel["symbol"], kernel["magic"]), ("add_0", CUBE))
        self.assertEqual(self.files("export")[kernel["binary"]], ascend_elf("add_0"))

    def test_cores(self):
        plain = {"magic": "RT_DEV_BINARY_MAGIC_ELF"}
        for fields, core in (({"core_type": "AIV"}, "aiv"), ({"coreType": "MIX"}, "mix"),
                             ({"coreType": "AiCore"}, "aic"), ({"taskRation": "1:2"}, "mix"),
                             ({"taskRation": 0}, "aiv"),
                             ({"core_type": "AIV", "coreType": "MIX"}, "mix"),
                             ({"core_type": "AIV", "coreType": "AiCore"}, "aiv")):
            self.write_meta(**plain, **fields)
            self.assertEqual(self.export(self.using())["nodes"][0]["core"], core)

    def test_refusals(self):
        for fields, cause in (({"sha256": "00"}, "different builds"), ({"binFileName": "gone"}, "gone.o"),
                              ({"magic": "RT_DEV_BINARY_MAGIC_ELF_AICPU"}, "'magic'"), ({"binary": b""}, "is empty")):
            self.write_meta(**fields)
            self.assert_refused(self.using(), "kernel 'Op'", cause)


class Library(KernelTest):
    def library(self, *entries):
        signature = {"soc_version": "Ascend910B1", "op": "Op", "inputs": [TYPE], "outputs": [TYPE]}
        content = {"omc_kernel_library": 1, "kernels": [{**signature, **entry} for entry in entries]}
        self.write("kernels/library.json", content)
        return content

    def test_only_the_whole_signature_matches(self):
        self.write_meta()
        self.assert_matches_schema(self.library(
            {"meta": "add.json", "attrs": {"alpha": 1}, "args": "{i0*}{o0*}{t}", "tiling": "0a", "cost_us": 3},
            {"binary": "never read.o", "soc_version": "Ascend310P3"}), "kernel_library.schema.json")
        same = {"attrs": {"alpha": 1.0}}
        nodes = [node("a", ["x"], **same), node("b", ["x"]), node("c", ["x"], shape=[256], **same),
                 node("d", ["x"], op="Other", **same), node("e", ["x", ""], **same)]
        first, *others = self.export(graph(nodes), LIBRARY)["nodes"]
        self.assertEqual(first, {**nodes[0], "kernel": "add_0", "core": "aic", "block_dim": 8, "cost_us": 3,
                                 "args": "{i0*}{o0*}{t}", "tiling": "0a", "workspaces": [4096]})
        self.assertEqual([other["kernel"] for other in others], ["Op", "Op", "Other", "Op"])

    def test_one_symbol_may_have_several_binaries(self):
        for name in "ab":
            self.write_meta(name, name.encode(), kernelName="Op")
        self.library(*({"meta": f"{name}.json", "attrs": {"k": name}} for name in "ab"))
        exported = self.export(graph([node(name, ["x"], attrs={"k": name}) for name in "abc"]), LIBRARY)
        kernels = [exported["kernels"].get(n["kernel"]) for n in exported["nodes"]]
        self.assertEqual([k and (k["symbol"], self.files("export")[k["binary"]]) for k in kernels],
                         [("Op", b"a"), ("Op", b"b"), None])

    def test_the_missing_kernels_are_ready_to_fill(self):
        description = graph([node("a", ["x"], attrs={"f": 0.1}), node("b", ["a"], attrs={"f": 0.1}),
                             node("c", ["b", ""])])
        self.compile(description)
        missing = self.read_json("model/missing_kernels.json")
        self.assert_matches_schema(missing, "kernel_library.schema.json")
        self.assertEqual([entry["comment"] for entry in missing["kernels"]], ["a and 1 more", "c"])
        self.write("kernels/library.json", missing)
        self.assertIn("no entry that has a binary", self.refusal(description, LIBRARY, "--require_kernels"))
        self.write_meta()
        self.library(*({**entry, "meta": "add.json"} for entry in missing["kernels"]))
        self.compile(description, LIBRARY, "--require_kernels")
        self.assertEqual(self.read_json("model/missing_kernels.json")["kernels"], [])

    def test_an_onnx_model_takes_real_figures_in_place_of_estimates(self):
        big = {"dtype": "float16", "shape": [1 << 24]}
        ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT16, big["shape"])] for name in "xz"]
        nodes = [helper.make_node("Relu", ["x"], ["y"], "relu"), helper.make_node("Exp", ["y"], ["z"], "exp")]
        model = helper.make_model(helper.make_graph(nodes, "g", *ends), opset_imports=[helper.make_opsetid("", 13)])
        source = self.write("model.onnx", model.SerializeToString())
        self.write_meta(core_type="AIV")
        self.library({"op": "Relu", "inputs": [big], "outputs": [big], "meta": "add.json"})
        self.write("p.csv", "Op Name,Task Duration(us),Block Num\nexp,7,5\n")
        estimated = self.export(source)["nodes"][0]
        relu, exp = self.export(source, LIBRARY, "--profile=p.csv")["nodes"]
        self.assertEqual((estimated["block_dim"], relu["block_dim"], exp["block_dim"], exp["cost_us"]), (48, 8, 5, 6))
        self.assertEqual((estimated["cost_us"], relu["cost_us"]), (20.4, 110.6))
        self.compile(source, LIBRARY, "--profile=p.csv", "--depfile=model.d")
        for name in ("model.onnx", "library.json", "add.json", "add.o", "p.csv"):
            self.assertIn(name, (self.folder / "model.d").read_text())

    def test_refusals(self):
        self.write_meta()
        for entries, cause in (([{"meta": "add.json"}] * 2, "entry 1: entry 0 has the same signature"),
                               ([{"binary": "add.o", "kernel": "k", "core": "aiv"}], "'block_dim' is missing"),
                               ([{"binary": "gone.o"}], "gone.o"), ([{"binray": "add.o"}], "did you mean 'binary'")):
            self.library(*entries)
            self.assert_refused(graph([node("a", ["x"])]), "library.json:1:", cause, flags=[LIBRARY])


class Profile(ExportTest):
    ROWS = [["Model ID", "Op Name", "Task Type", "Task Duration(us)", "Block Num", "Input Shapes"],
            ["1", "a", "AI_CORE", "1200.5", "20", '"1,2;3"'], ["1", "b", "MIX_AIV", "2.250", "8", "N/A"],
            ["1", "a", "AI_CORE", "1000.5", "20", '"1,2;3"'], ["1", "b", "MIX_AIV", "2.750", "8", "N/A"],
            ["1", "a", "AI_CORE", "9000", "20", '"1,2;3"'], ["1", "c", "AI_CPU", "N/A", "N/A", "N/A"]]

    def text(self, delimiter=",", end="\n"):
        return "".join(delimiter.join(row) + end for row in self.ROWS)

    def measured(self, text):
        self.write("op_summary.csv", text)
        nodes = [node("a", ["x"], block_dim=2), node("scope/b", ["a"]), node("c", ["a"]), node("v", ["c"], view=True)]
        exported = self.export(graph(nodes), "--profile=op_summary.csv")
        return [(n["cost_us"], n["core"], n["block_dim"]) for n in exported["nodes"][:3]]

    def test_medians_however_the_file_is_saved(self):
        text = self.text()
        for variant in (text, "\ufeff" + self.text(end="\r\n"), self.text("\t,"), self.text("\t"), text.rstrip(),
                        self.text(";").replace(".", ","), text.replace("1200.5", '"1,200.5"'), text + text,
                        "Run of Monday\n\n" + self.text(end="\n,,\n"), text.replace("Block Num", "Block Dim"),
                        self.text(";").replace(".", ",").replace("1200", "1\u202f200")):
            with self.subTest(variant):
                self.assertEqual(self.measured(variant), [(1199.5, "aic", 2), (1.5, "mix", 8), (20, "aiv", 1)])
                self.assertRegex(self.messages, "1 of 3 nodes.*: 'c'")

    def test_launches_share_their_nodes_time(self):
        made = node("a", ["x"], launches=[{"args": "{o_instance0*}", "cost_us": cost} for cost in (1, 3)])
        del made["cost_us"]
        self.write("p.csv", "Op Name,Task Duration(us)\n" + "".join(f"a,{us}\n" for us in (1, 7, 2, 10, 50, 50)))
        launches = self.export(graph([made]), "--profile=p.csv")["nodes"][0]["launches"]
        self.assertEqual([launch["cost_us"] for launch in launches], [2.5, 7.5])

    def test_refusals(self):
        head = "Op Name,Task Duration(us)\r\n"
        for text, cause in (("Name,Time\na,1\n", "'Op Name'"), (head + "a,1\r\n\r\nb,slow", "row 4: op 'b'"),
                            (head + "a,-1", "'-1'"), (head + "a,nan", "'nan'"), (head + 'a,"1,234"', "thousands"),
                            (head + "a,1,5", "3 cells"), (head, "no row has an op name")):
            with self.subTest(text):
                self.write("p.csv", text)
                self.assert_refused(graph([node("a", ["x"])]), "p.csv", cause, flags=["--profile=p.csv"])
