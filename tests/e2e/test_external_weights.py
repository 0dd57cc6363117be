"""`--external_weight=1`: the files, the ops that name them, and every command on such a model."""

import hashlib
import shutil

import numpy

from atc_like import WEIGHTS, Model, Parsed
from harness import TESTDATA, OmcTest, graph, node, tensor
from test_linking import part, whole, with_weight

EXTERNAL = ("--external_weight=1", "--cann_version=9.2")
SIZE = 512


def content(seed):
    return numpy.random.default_rng(seed).bytes(SIZE)


def file_name(data):
    return "weight_" + "".join(f"{byte:x}" for byte in hashlib.sha256(data).digest())


class ExternalWeights(OmcTest):
    def with_weights(self, nodes, outputs=None, **seeds):
        for name, seed in seeds.items():
            self.write(f"{name}{seed}.bin", content(seed))
        return graph(nodes, outputs, constants=[{**tensor(name), "file": f"{name}{seed}.bin"}
                                                for name, seed in seeds.items()])

    def layers(self, **seeds):
        return self.with_weights([node("a", ["x", "u"]), node("b", ["a", "v", "w"])],
                                 **{"u": 1, "v": 2, "w": 1, **seeds})

    def files(self, folder="weight"):
        return {path.name: path.read_bytes() for path in (self.folder / folder).iterdir()}

    def bytes_of(self, name):
        return (self.folder / f"{name}.om").read_bytes()

    def test_each_distinct_constant_is_one_file_and_one_op(self):
        self.assertIn("2 files in weight/", self.compile(self.layers(), *EXTERNAL).stdout)
        self.assertEqual(self.files(), {file_name(content(seed)): content(seed) for seed in (1, 2)})
        parsed = Parsed(self.bytes_of("model"))
        self.assertEqual(parsed.partitions[WEIGHTS], bytes(512))
        file_of_key = {op.numbers(29)[0]: op.attrs(10)["location"].text(2)
                       for op in parsed.ops.values() if op.text(2) == "FileConstant"}
        self.assertEqual(len(file_of_key), 2)
        reader = parsed.ops["b"]
        self.assertEqual([file_of_key[key] for key in reader.numbers(28)[1:]], [file_name(content(s)) for s in (2, 1)])
        self.assertEqual(reader.numbers(32), [0, 0, 0])
        summary = self.read_json("model/summary.json")
        self.assert_matches_schema(summary, "summary.schema.json")
        self.assertEqual(set(summary["weight_files"]), set(self.files()))
        self.assertGreater(min(file_of_key), summary["memory_size"])

    def test_models_share_files_and_a_damaged_one_is_replaced(self):
        self.compile(self.layers(), *EXTERNAL)
        shared = self.folder / "weight" / file_name(content(1))
        inode = shared.stat().st_ino
        self.write(f"weight/{file_name(content(2))}", content(9))
        self.compile(self.layers(w=3), *EXTERNAL, name="other")
        self.assertEqual(self.files(), {file_name(content(seed)): content(seed) for seed in (1, 2, 3)})
        self.assertEqual(shared.stat().st_ino, inode)

    def test_what_the_loader_cannot_take_from_a_file_stays_inside(self):
        nodes = [{"name": "tail", "op": "View", "view": True, "view_offset": 256, "inputs": ["u"],
                  "outputs": [tensor("tail", [128])]},
                 {"name": "flat", "op": "View", "view": True, "inputs": ["w"], "outputs": [tensor("flat", [256])]},
                 node("a", ["x", "tail", "flat"])]
        description = self.with_weights(nodes, ["a", "v"], w=3, u=1, v=2)
        self.compile(description, *EXTERNAL)
        self.assertEqual(list(self.files().values()), [content(3)])
        self.compile(description, "--cann_version=9.2", name="inside")
        self.compile(self.folder / "model.om", name="again")
        self.assertEqual(self.bytes_of("again"), self.bytes_of("inside"))

    def test_every_form_compiles_again_to_the_same_bytes(self):
        for example in ("attached_streams", "super_kernel", "inception"):
            for version in ("8.5", "9.2"):
                with self.subTest(example=example, version=version):
                    source, flag = TESTDATA / f"examples/{example}.json", f"--cann_version={version}"
                    self.compile(source, flag, name="inside")
                    self.compile(source, flag, EXTERNAL[0])
                    self.omc("verify", "model.om", flag)
                    self.compile(self.folder / "model.om", name="back")
                    self.compile(self.folder / "model.om", EXTERNAL[0], name="again")
                    self.assertEqual(self.bytes_of("back"), self.bytes_of("inside"))
                    self.assertEqual(self.bytes_of("again"), self.bytes_of("model"))

    def test_diff_and_export_see_the_values(self):
        self.compile(self.layers(), *EXTERNAL)
        self.compile(self.layers(v=4), *EXTERNAL, name="other")
        self.omc("diff", "model.om", "other.om")
        self.assertIn("constant 'v' has other values",
                      self.omc("diff", "model.om", "other.om", "--weights", status=1).stdout)
        self.omc("export", "model.om", "--output=exported")
        self.compile(self.folder / "exported/graph.json", *EXTERNAL, name="again")
        self.assertEqual(self.bytes_of("again"), self.bytes_of("model"))

    def test_linking_with_another_compilers_ops(self):
        self.write("p.om", with_weight(content(1)[:256]))
        self.assertIn("link the file", self.refusal(self.folder / "p.om", *EXTERNAL))
        self.compile(whole([part("p", ["x"])]), *EXTERNAL)
        self.assertEqual(list(self.files().values()), [content(1)[:256]])
        self.omc("export", "model.om", "--output=exported")
        self.compile(whole([part("q", ["x"], file="model")]), name="linked")
        shutil.rmtree(self.folder / "weight")
        self.compile(self.folder / "exported/graph.json", name="again")
        for name in ("linked", "again"):
            self.assertIn(content(1)[:256], Parsed(self.bytes_of(name)).partitions[WEIGHTS])

    def test_an_export_takes_the_weights_of_linked_models_along(self):
        self.compile(self.layers(), *EXTERNAL, name="p")
        self.compile(self.layers(v=3), *EXTERNAL, name="q")
        self.compile(graph([{"name": name, "model": f"{name}.om", "inputs": [source], "outputs": [tensor(name)]}
                            for name, source in ("px", "qp")]))
        self.omc("export", "model.json", "--output=exported")
        self.assertEqual(self.files("exported/models/weight"), self.files())
        shutil.rmtree(self.folder / "weight")
        self.compile(self.folder / "exported/graph.json", name="again")
        self.assertEqual(self.bytes_of("again"), self.bytes_of("model"))

    def test_a_depfile_lists_the_weights_that_were_read(self):
        self.compile(self.layers(), *EXTERNAL, name="p")
        linking = graph([{"name": "p", "model": "p.om", "inputs": ["x"], "outputs": [tensor("p")]}])
        for source in ("p.om", linking):
            self.compile(source, *EXTERNAL, "--depfile=model.d")
            for name in self.files():
                self.assertIn(f"weight/{name}", (self.folder / "model.d").read_text())

    def test_verify_looks_for_the_files_of_another_compiler(self):
        source = Model(2)
        source.op("w", "FileConstant", [], 1 << 36, attrs={"location": "/built/weight_1", "offset": 8, "length": 64})
        source.kernel("a", ["x", "w"], 0)
        self.write("atc.om", source.finish(["a"]))
        self.assertIn("lacks 1 file of external weights: 'weight_1'", self.omc("verify", "atc.om").stdout)
        self.write("weight/weight_1", bytes(71))
        self.assertIn("cut short, in 1 file: 'weight_1'", self.omc("verify", "atc.om", status=1).stdout)
        self.write("weight/weight_1", bytes(72))
        self.assertNotIn("weight", self.omc("verify", "atc.om").stdout)

    def test_a_missing_or_changed_file_is_named(self):
        self.compile(self.layers(), *EXTERNAL)
        for data, cause in ((content(9), "other bytes"), (bytes(8), file_name(content(2))), (None, "is missing")):
            self.write(f"weight/{file_name(content(2))}", data or b"")
            if data is None:
                shutil.rmtree(self.folder / "weight")
            self.assertIn(cause, self.omc("verify", "model.om", status=1).stdout)
            self.assertIn(cause, self.refusal(self.folder / "model.om"))
        self.assertIn("is missing", self.omc("diff", "model.om", "model.om", "--weights", status=2).stderr)
        self.assertIn("2 files in weight/", self.omc("dump", "model.om").stdout)

    def test_an_op_that_was_changed_is_a_finding(self):
        self.compile(self.layers(), *EXTERNAL)
        first = file_name(content(1)).encode()
        data = self.bytes_of("model")
        for old, new in ((b"\x06offset", b"\x06offsex"), (b"\x06length", b"\x06lengtx"),
                         (first, b"weight/" + first[7:])):
            self.assertIn(old, data)
            self.write("changed.om", data.replace(old, new))
            self.assertIn("external weights were changed", self.omc("verify", "changed.om", status=1).stdout)

    def test_a_failed_compile_leaves_no_weights(self):
        self.write("refused", "a file where the reports are to go")
        self.compile(self.layers(), *EXTERNAL, name="refused", status=2)
        self.assertEqual([path.name for path in self.folder.iterdir() if path.suffix not in (".bin", ".json")],
                         ["refused"])

    def test_warnings_and_refusals(self):
        self.assertIn("CANN 8.5 reads each external weight only once", self.compile(self.layers(), EXTERNAL[0]).stderr)
        self.assertEqual(self.compile(self.layers(), EXTERNAL[0], "--cann_version=9.0").stderr, "")
        self.assertIn("use 1", self.refusal(self.layers(), "--external_weight=2"))
        self.assertIn("keeps its weights inside", self.refusal(self.layers(), EXTERNAL[0], "--soc_version=KirinX90"))
