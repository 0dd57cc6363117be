"""Past its limits omc refuses, within a small address space and a timeout, and names the limit."""

import os
import resource
import struct
import subprocess

import numpy

from harness import OMC, OmcTest, graph, node, tensor
from onnx_models import model, op
from test_onnx_loops import DOUBLING, loop_body

ADDRESS_SPACE = 1 << 30


def confine():
    # AddressSanitizer reserves terabytes of addresses.
    if not os.environ.get("OMC_SANITIZED"):
        resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))


class Limits(OmcTest):
    def assert_refused(self, content, pattern, name="graph.json", command=("compile", "--output=out")):
        if content is not None:
            self.write(name, content)
        done = subprocess.run([OMC, *command, name], cwd=self.folder, capture_output=True, text=True, timeout=120,
                              preexec_fn=confine)
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertRegex(done.stderr, pattern)
        self.assertLess(len(done.stderr), 100_000)
        self.assertFalse((self.folder / "out.om").exists())
        return done.stderr.splitlines()

    def test_file_size(self):
        for name, start, limit in (("graph.json", b"{", "limit is 1.0 GiB"), ("model.onnx", b"\x08\x07", "2 GiB")):
            os.truncate(self.write(name, start), 5 << 30)
            self.assert_refused(None, limit, name)

    def test_nodes(self):
        self.assert_refused('{"omc_graph": 1, "outputs": [], "nodes": [{}' + ",{}" * 4_000_000 + "]}", "4000000")

    def test_nesting(self):
        self.assert_refused("[" * 1_000_000, "graph.json")
        self.assert_refused('{"a":' * 1_000_000, "nest more than 64")

    def test_rank(self):
        self.assert_refused(graph([node("y", ["x"], shape=[1] * 33)]), "rank 33 .* 32")

    def test_name_length(self):
        self.assert_refused(graph([node("y" * 1_000_000, ["x"])]), "4096")

    def test_tensor_size(self):
        self.assert_refused(graph([node("y", ["x"], shape=[1 << 40, 1 << 40])]), "1.0 TiB")

    def test_linked_models_are_counted_before_they_are_copied(self):
        self.compile(graph([node(f"n{at}", [f"n{at - 1}" if at else "x"]) for at in range(1500)]))
        for names, limit in (([f"m{at}" for at in range(3000)], "4000000 nodes"), (["m" * 4094], "4096 bytes"),
                             ([f"{at:04000}" for at in range(200)], "1.0 GiB of names")):
            parts = [{"name": name, "model": "model.om", "inputs": ["x"], "outputs": [f"y{at}"]}
                     for at, name in enumerate(names)]
            self.assertEqual(len(self.assert_refused(graph(parts, ["y0"]), limit)), 1)

    def test_too_many_paths_are_not_called_a_fault_in_omc(self):
        def case(name, inner):
            branches = [{"nodes": [inner(f"{name}_{at}")], "outputs": [f"{name}_{at}"]} for at in range(65)]
            return {"name": name, "op": "Case", "inputs": ["c"], "outputs": [tensor(name)], "branches": branches}

        nested = case("y", lambda name: case(name, lambda leaf: node(leaf, ["x"])))
        self.assert_refused(graph([nested], inputs=[tensor("x"), tensor("c", [1], "int32")]),
                            "(?s)^(?!.*fault in omc).*4096 paths")

    def test_names_in_nested_loops(self):
        inner = DOUBLING
        for _ in range(8):
            inner = loop_body([op("Loop", ["n", "", "v"], "w", name="l" * 4000, body=inner)], "c w")
        nested = model([op("Loop", ["n", "", "x"], "y", body=inner)], {"x": [2]}, constants={"n": numpy.int64(4000)})
        self.assert_refused(nested.SerializeToString(), "256.0 MiB of names", "model.onnx")

    def test_counts_and_lengths_in_an_om_size_no_allocation(self):
        self.compile(graph([node("y", ["x"])]))
        for offset in (156, 256, 280):  # the number of tables, their entries, and a partition's size
            data = bytearray((self.folder / "model.om").read_bytes())
            struct.pack_into("<I", data, offset, 0xFFFFFFF0)
            self.assert_refused(bytes(data), "(?s)^(?!.*out of memory).*bad.om", "bad.om", ["dump"])
