"""Plain nodes: arguments, tiling, kernels, weights and aliases."""

import json

from harness import ROOT, graph, node, tensor
from kernel_files import ascend_elf
from task_list import TaskListTest


class Arguments(TaskListTest):
    def test_default_arguments(self):
        description = graph([node("a", ["x", "", "x"], workspaces=[8], tiling="01"), node("b", ["a"], core="mix")])
        self.build(description)
        self.assertEqual([task["args_format"] for task in self.work],
                         ["{i_instance0*}{i_instance1*}{o_instance0*}{ws0*}{t}",
                          "{ffts_addr}{i_instance0*}{o_instance0*}"])
        self.build(description, "--soc_version=Ascend950PR_9579")
        self.assertEqual(self.work[1]["args_format"], "{i_instance0*}{o_instance0*}")

    def test_every_node_with_a_token_that_would_misrun_is_named_in_one_run(self):
        cases = {"{t}": "no tiling data", "{tiling_context}": "on the device", "{*op_type}": "on the device",
                 "{i1*}": "i1", "{o1*}": "o1", "{ws0*}": "0 workspaces", "{i_desc0}": "i_desc0",
                 "{overflow_addr}": "overflow buffer", "{t_ffts.tail}": "no slot",
                 "{hi.hcom0*}": "0 communication groups", "{hi.tilefwk0*}": "only hidden input",
                 "{event_addr1*}": "omc itself", "{skn1t}": "skn1t", "{table}": "table"}
        message = self.refusal(graph([node(f"n{index}", ["x"], args=args) for index, args in enumerate(cases)]))
        for index, cause in enumerate(cases.values()):
            self.assertRegex(message, f"node 'n{index}': .*{cause}")

    def test_warnings_about_slots(self):
        self.build(graph([node("a", ["x"], core="mix", args="{i0*}{o0*}"), node("b", ["a"], args="{o0*}{#.32b7}")]))
        self.assertRegex(self.warnings, "node 'a': .* expects {ffts_addr} first")
        self.assertRegex(self.warnings, "node 'b': .* a slot of 8 bytes")

    def test_a_tiling_key_makes_an_all_kernel_task_and_equal_tilings_are_stored_once(self):
        self.build(graph([node(name, ["x"], tiling="c0ffee00c0ffee", tiling_key=3) for name in "ab"]
                         + [node("c", ["x"], tiling_key=0)]))
        self.assertEqual({task["type"] for task in self.work}, {"ALL_KERNEL"})
        self.assertEqual((self.folder / "model.om").read_bytes().count(bytes.fromhex("c0ffee00c0ffee")), 1)


class OpTypes(TaskListTest):
    def test_the_types_that_omc_writes_itself_are_reserved_in_the_schema_too(self):
        schema = json.loads((ROOT / "schemas/graph.schema.json").read_bytes())
        reserved = schema["$defs"]["node"]["properties"]["op"]["not"]["anyOf"][1]["enum"]
        self.assertLessEqual({"Send", "Recv", "SendMem", "RecvMem"}, set(reserved))
        # The schema lets MemcpyAsync pass, since a node that is a copy has that type.
        for op in [*reserved, "MemcpyAsync"]:
            self.assertIn(f"the op type '{op}' is reserved", self.refusal(graph([node("a", ["x"], op=op)])))


class Linking(TaskListTest):
    BINARY = b"\x7fELF one of a kind"

    def test_a_binary_is_stored_once_and_the_rest_are_unlinked(self):
        self.write("k.o", self.BINARY)
        self.build(graph([node("a", ["x"], kernel="k"), node("b", ["a"], kernel="k"),
                          node("c", ["b"], kernel="absent")],
                         kernels={"k": {"binary": "k.o"}, "unused": {"binary": "k.o"}}))
        self.assertEqual((self.folder / "model.om").read_bytes().count(self.BINARY), 1)
        self.assertEqual(self.summary["unlinked_kernels"], ["absent"])

    def test_an_aicpu_kernel_is_never_linked(self):
        self.write("k.o", self.BINARY)
        self.build(graph([node("a", ["x"], kernel="k", core="aicpu")], kernels={"k": {"binary": "k.o"}}))
        self.assertIn("stays unlinked where it runs on aicpu", self.warnings)
        self.assertEqual(self.summary["unlinked_kernels"], ["k"])
        self.assertNotIn(self.BINARY, (self.folder / "model.om").read_bytes())

    def test_two_binaries_share_a_symbol_except_in_declared_launches(self):
        for name in "pq":
            self.write(f"{name}.o", ascend_elf("entry", name))
            self.write(f"{name}.json", {"binFileName": name, "binFileSuffix": ".o", "kernelName": "entry",
                                        "magic": "RT_DEV_BINARY_MAGIC_ELF_AIVEC"})
        kernels = {name: {"meta": f"{name}.json"} for name in "pq"}
        self.build(graph([node(name, ["x"], kernel=name) for name in "pq"], kernels=kernels), "--require_kernels")
        declared = {"name": "n", "op": "Op", "inputs": ["x"], "outputs": [tensor("y")],
                    "launches": [{"kernel": name, "args": "{o_instance0*}"} for name in "pq"]}
        self.assertRegex(self.refusal(graph([declared], kernels=kernels)),
                         "node 'n': kernels 'p' and 'q' differ.* under the name 'entry'")

    def test_a_weight_used_twice_is_stored_once(self):
        weight = bytes(range(256)) * 2
        self.write("w.bin", weight * 2 + b"unused.." * 64)
        constants = [dict(tensor(name), file="w.bin", offset=512 * at) for at, name in enumerate(["w", "twin", "idle"])]
        self.build(graph([node("a", ["x", "w"]), node("b", ["a", "w", "twin"])], constants=constants))
        written = (self.folder / "model.om").read_bytes()
        self.assertEqual((written.count(weight), written.count(b"unused..")), (1, 0))


class Aliases(TaskListTest):
    def update(self, name, source):
        return node(name, [source], alias=[[0, 0]])

    def test_an_alias_waits_for_a_reader_on_another_stream(self):
        self.build(graph([self.update("cache", "x"), node("reader", ["x"], stream="side")],
                         outputs=["cache", "reader"]))
        self.assertEqual(self.ended_before()["cache"], {"reader"})
        self.assertEqual(self.pairs(), ["memory"])

    def sliced(self, count, last_reads_all=False):
        """`count` nodes on two streams read a buffer, and then as many on two other streams update a slice each."""
        nodes = [node("all", ["x"], shape=[count, 256])]
        nodes += [node(f"r{at}", ["all"], stream=f"read{at % 2}") for at in range(count)]
        for at in range(count):
            view = node(f"v{at}", ["all"], view=True, view_offset=512 * at)
            del view["cost_us"]
            nodes += [view, dict(self.update(f"u{at}", f"v{at}"), stream=f"update{at % 2}")]
        nodes[-1]["inputs"] += ["all"] * last_reads_all
        return graph(nodes)

    def test_many_aliases_follow_many_readers(self):
        for last_reads_all in (False, True):
            self.build(self.sliced(70, last_reads_all))
            ended, readers = self.ended_before(), {f"r{at}" for at in range(70)}
            for at in range(69):
                self.assertLessEqual(readers | ({"u69"} if last_reads_all else set()), ended[f"u{at}"])
            self.assertLessEqual(readers, ended["u69"])

    def test_slices_of_one_buffer_take_no_dependency_for_each_pair(self):
        # The pairs would be beyond the limit on dependencies.
        self.omc("compile", self.write("slices.json", self.sliced(8200)), "--output=slices", "--effort=fast")

    def test_aliases_that_cannot_hold(self):
        weights = [dict(tensor("w"), fill=1)]
        for description, cause in [
            (graph([self.update("u", "x"), node("a", ["u"]), node("r", ["a", "x"])]),
             "node 'u': .* node 'r' reads, but that node cannot run first: 'u' -> 'a' -> 'r'"),
            (graph([self.update("u", "x"), self.update("v", "x")]), "node 'v': .* an alias of node 'u' overwrites too"),
            (graph([self.update("u", "w")], constants=weights), "node 'u': .* would overwrite the constant 'w'"),
            (graph([node("a", ["x"]), self.update("u", "a")], outputs=["a"]), "node 'u': .* the graph output 'a'"),
            (graph([node("n", ["x"] * 4097, in_place=[[0, at] for at in range(4097)])]), "node 'n': 4097 pairs"),
        ]:
            self.assertRegex(self.refusal(description), cause)
