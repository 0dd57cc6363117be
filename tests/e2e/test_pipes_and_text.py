"""Inputs from pipes, output into pipes, and text that is not plain UTF-8."""

import json
import os
import subprocess

from harness import BUILD, OmcTest, graph, node
from onnx_models import model, op

ONE = graph([node("a", ["x"])])


class Pipes(OmcTest):
    def shell(self, command):
        return subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=self.folder, capture_output=True,
                              text=True, timeout=300, env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"})

    def test_inputs_from_pipes_give_what_files_give(self):
        self.write("p.csv", "Op Name,Task Duration(us)\na,5\n")
        self.compile(ONE, "--profile=p.csv")
        for command in ("cat model.json | omc compile /dev/stdin --profile=<(cat p.csv) --output=piped",
                        "cmp piped.om model.om",
                        "omc diff <(cat model/tasks.json) <(cat model.om)",
                        "mkfifo named && { { sleep 0.2; cat model.om > named; } & omc verify named; }"):
            done = self.shell(command)
            self.assertEqual(done.returncode, 0, command + done.stderr)

    def test_the_newer_inputs_come_from_pipes_too(self):
        self.write("m.onnx", model([op("Relu", "x", "y")], {"x": ["n", 8]}).SerializeToString())
        self.write("rules.json", {"omc_annotations": 1, "rules": [{"stream": "side"}]})
        gears = "--dims=n:-1 --dynamic_dims='1;2' --output"
        for command in (f"omc compile m.onnx --annotations=rules.json {gears}=m --dump=m",
                        f"omc compile m.onnx --annotations=<(cat rules.json) {gears}=piped --depfile=piped.d",
                        "cmp piped.om m.om",
                        f"omc compile <(cat m.onnx) --keep_schedule=<(cat m/tasks.json) {gears}=kept",
                        "omc verify <(cat m.om) <(cat m.om)", "omc compile <(cat m.om) --output=again",
                        "omc export <(cat m.om) --output=e", "omc replay <(cat m.om) --output=r"):
            done = self.shell(command)
            self.assertEqual(done.returncode, 0, command + done.stderr)
        self.assertEqual((self.folder / "piped.d").read_text().split(), ["piped.om:", "\\", "m.onnx"])

    def test_an_empty_pipe_is_named(self):
        self.assertIn("nothing was written to it", self.omc("verify", "/dev/stdin", input="", status=2).stderr)

    def test_a_closed_pipe_changes_neither_the_status_nor_the_files(self):
        self.compile(ONE)
        self.compile(graph([node("b", ["x"], block_dim=2)]), name="other")
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for words, status in ((["dump", "model.om"], 0), (["diff", "model.om", "other.om"], 1),
                              (["compile", "model.json", "--output=again", "--log=error"], 0)):
            done = subprocess.run([BUILD / "omc", *words], cwd=self.folder, stdout=writer, stderr=subprocess.PIPE)
            self.assertEqual((done.returncode, done.stderr), (status, b""))
        self.assertTrue((self.folder / "again.om").exists())


class Text(OmcTest):
    def test_every_reader_names_a_wrong_encoding(self):
        self.compile(ONE)
        text = json.dumps(graph([node("节点", ["x"])]), ensure_ascii=False)
        self.write("meta_user.json", graph([node("a", ["x"], kernel="k")], kernels={"k": {"meta": "bad.json"}}))
        compile_one = ["compile", "model.json", "--output=out"]
        for encoding, words in (("utf-16", "UTF-16"), ("utf-16-le", "UTF-16"), ("utf-32", "UTF-32"), ("gbk", "0xbd")):
            self.write("bad.json", text.encode(encoding))
            self.write("bad", text.encode(encoding))
            self.write("bad.csv", "Op Name,节点\r\na,5\r\n".encode(encoding))
            for command in (["compile", "bad.json", "--output=out"], ["compile", "meta_user.json", "--output=out"],
                            [*compile_one, "--kernel_library=bad.json"], [*compile_one, "--keep_schedule=bad.json"],
                            [*compile_one, "--profile=bad.csv"], [*compile_one, "--annotations=bad.json"],
                            ["diff", "bad", "model.om"]):
                with self.subTest(encoding=encoding, command=command):
                    self.assertRegex(self.omc(*command, status=2).stderr, f"bad.*{words}.*save it as UTF-8")

    def test_a_kernel_source_may_have_comments_in_gbk_but_may_not_be_utf_16(self):
        fused = graph([node("a", ["x"], kernel="k", super_kernel="s"), node("b", ["a"], super_kernel="s")],
                      kernels={"k": {"source": "k.asc"}})
        self.write("k.asc", "// 节点\nvoid k() {}\n".encode("gbk"))
        self.compile(fused)
        self.write("k.asc", "void k() {}\n".encode("utf-16"))
        self.assertIn("save it as UTF-8", self.refusal(fused))

    def test_a_profile_with_a_title_in_gbk_is_read_with_a_warning(self):
        self.write("p.csv", "节点\nOp Name,Task Duration(us)\na,5\n".encode("gbk"))
        self.assertIn("p.csv:1: the byte 0xbd is not UTF-8", self.compile(ONE, "--profile=p.csv").stderr)
        self.assertEqual(self.read_json("model/summary.json")["modelled_us"], 5)

    def test_characters_that_reverse_text_never_reach_the_terminal(self):
        name = "节\u202e\u2067\u200f点"
        self.compile(graph([node(name, ["x"])]))
        for words in (["dump", "model.om"], ["dump", "model.om", "--format=json"], ["explain", "model.om"]):
            self.assertIn(r"节\u202e\u2067\u200f点", self.omc(*words).stdout)
        self.assertIn(r"节\u202e\u2067\u200f点", self.refusal(graph([node("a", [name])])))
        self.assertEqual(self.read_json("model/tasks.json")["tasks"][0]["op"], name)
