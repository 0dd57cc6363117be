"""SuperKernels: forming, arguments, fingerprints, streams and early start."""

import copy

from harness import graph, node, tensor
from kernel_files import ascend_elf
from task_list import TaskListTest

BOTH_CALLS = "void a() { WaitPreTaskEnd(); SetNextTaskStart(); }\nvoid b() { WaitPreTaskEnd(); SetNextTaskStart(); }\n"


def member(name, inputs, scope="s", **fields):
    return node(name, inputs, super_kernel=scope, **fields)


def chain(count, **fields):
    return [member(f"m{index}", [f"m{index - 1}" if index else "x"], **fields) for index in range(count)]


def scoped(nodes, options="", path="ge", **fields):
    return graph(nodes, super_kernels={"s": {"options": options, "path": path}}, **fields)


class SuperKernelTest(TaskListTest):
    def fused(self):
        return self.read_json("model/super_kernels.json")["super_kernels"]

    def groups(self):
        return sorted([entry["name"] for entry in fused["members"]] for fused in self.fused())


class Forming(SuperKernelTest):
    def test_a_scope_across_branches_stays_whole(self):
        self.build(graph([member("a", ["x"]), node("beside", ["x"]), member("b", ["beside"]), member("c", ["a", "b"])]))
        self.assertEqual(self.groups(), [["a", "b", "c"]])
        self.assertEqual([task["op"] for task in self.work], ["beside", "sk_s_start_a_end_c"])
        self.assertNotIn("scope", self.warnings)

    def test_each_kind_of_obstacle_is_explained(self):
        declared = {"launches": [{"args": "{i_instance0*}{o_instance0*}"}], "super_kernel": "s"}
        for fields, cause in [({}, "is in no scope"), ({"super_kernel": "t"}, "is fused in scope 't'"),
                              ({"super_kernel": "s", "fusable": False}, "is marked as not fusable"),
                              ({"super_kernel": "s", "core": "aicpu"}, "runs on aicpu"),
                              (declared, "declares launches")]:
            between = {"name": "between", "op": "Op", "inputs": ["a"], "outputs": [tensor("between")], **fields}
            self.build(graph([member("a", ["x"]), between, member("b", ["between"]), member("c", ["b"])]))
            self.assertEqual([group for group in self.groups() if group != ["between"]], [["a"], ["b", "c"]])
            self.assertRegex(self.warnings, f"scope 's' was split into 2 SuperKernels: 'between' {cause}.*, "
                                            "but must run after member 'a' and before member 'b'")

    def test_an_unfusable_node_at_the_edge_splits_nothing(self):
        self.build(scoped(chain(2) + [member("last", ["m1"], fusable=False)]))
        self.assertEqual(self.groups(), [["m0", "m1"]])

    def test_a_strict_scope_loses_no_node(self):
        for fields, cause in [({"fusable": False}, "is marked as not fusable"), ({"core": "aicpu"}, "runs on aicpu"),
                              ({"launches": [{"args": "{o_instance0*}"}]}, "declares launches"),
                              ({"block_dim": 49}, "has too many blocks: .* deadlock")]:
            for count, at in ((1, 0), (3, 1), (3, 2)):
                nodes = chain(count)
                del nodes[at]["cost_us"]
                nodes[at].update(fields)
                message = self.refusal(scoped(nodes, "strict-scope-check=abort"))
                self.assertRegex(message, f"scope 's' cannot be fused whole.*its node 'm{at}' {cause}")
                self.assertEqual(message.count("error:"), 1)
                self.build(scoped(nodes, "strict-scope-check=bypass"))
                self.assertEqual(self.groups(), [])
                self.assertRegex(self.warnings, f"scope 's' stays unfused.*its node 'm{at}' {cause}")

    def test_a_bypassed_scope_is_not_called_fused(self):
        self.build(scoped([member("a", ["x"], "t"), member("b", ["a"]), member("c", ["b"], "t"),
                           member("d", ["c"], fusable=False)], "strict-scope-check=bypass"))
        self.assertIn("'b' is in scope 's', which stays unfused", self.warnings)

    def test_an_entry_that_no_node_names(self):
        self.build(graph([member("a", ["x"], "attn"), member("b", ["a"], "mlp")],
                         super_kernels={"atn": {"options": "early-start=0"}, "mlp": {}, "leftover": {}}))
        self.assertRegex(self.warnings, "no node names the scope 'atn' .*; did you mean 'attn'")
        self.assertRegex(self.warnings, "no node names the scope 'leftover' .* no effect\n")
        self.assertNotIn("'mlp'", self.warnings)

    def crossed(self):
        """Either scope can be fused whole, but not both."""
        return [member("s1", ["x"]), member("t1", ["x"], "t"), member("s2", ["t1"]), member("t2", ["s1"], "t")]

    def test_a_cycle_through_another_scope_splits_only_one(self):
        self.build(graph(self.crossed()))
        self.assertEqual(self.groups(), [["s1"], ["s2"], ["t1", "t2"]])
        self.build(scoped(self.crossed(), "strict-scope-check=abort"))
        self.assertEqual(self.groups(), [["s1", "s2"], ["t1"], ["t2"]])

    def test_a_scope_that_must_split_anyway_spares_the_other(self):
        nodes = self.crossed() + [node("between", ["t1"])]
        nodes[3]["inputs"].append("between")
        self.build(graph(nodes))
        self.assertEqual(self.groups(), [["s1", "s2"], ["t1"], ["t2"]])

    def test_an_alias_can_split_a_scope(self):
        self.build(graph([member("a", ["x"]), node("reader", ["a"]), member("b", ["a"], alias=[[0, 0]])]))
        self.assertIn("before member 'b', whose alias overwrites what it reads", self.warnings)

    def test_views_never_split_a_scope(self):
        views = [node("v", ["a"], shape=(8, 16), view=True, view_offset=256), node("w", ["v"], shape=(128,), view=True)]
        self.build(graph([member("a", ["x"]), *views, member("b", ["w"]), node("outside", ["v", "b"])]))
        self.assertEqual(self.groups(), [["a", "b"]])

    def test_strict_scope_check(self):
        nodes = [member("a", ["x"]), node("between", ["a"]), member("b", ["between"])]
        self.assertRegex(self.refusal(scoped(nodes, "strict-scope-check=abort")),
                         "scope 's' cannot be fused.*'between'")
        self.build(scoped(nodes, "strict-scope-check=bypass"))
        self.assertEqual([task["type"] for task in self.work], ["KERNEL"] * 3)
        self.assertRegex(self.warnings, "scope 's' stays unfused.*'between'")

    def test_a_member_with_more_blocks_than_cores_would_deadlock(self):
        self.build(graph(chain(2, core="aic", block_dim=24) + [member("wide", ["m1"], core="aic", block_dim=25)]))
        self.assertEqual(self.groups(), [["m0", "m1"]])
        self.assertRegex(self.warnings, "scope 's': node 'wide' stays unfused: .* deadlock")

    def test_the_block_count_covers_every_member(self):
        for cores, blocks in [({"aiv": 9}, 9), ({"aic": 3}, 3), ({"aic": 8, "aiv": 5}, 8), ({"aic": 4, "aiv": 21}, 11),
                              ({"mix": 6, "aiv": 5}, 6)]:
            self.build(graph([member(core, ["x"], core=core, block_dim=count) for core, count in cores.items()]))
            self.assertEqual(self.work[0]["block_dim"], blocks)

    def test_1500_members(self):
        self.build(graph(chain(1500, tiling="0102")))
        self.assertEqual([len(group) for group in self.groups()], [1500])


class Writing(SuperKernelTest):
    def test_members_take_the_ids_after_their_super_kernel(self):
        self.build(graph([member("a", ["x"], tiling="01", args="{i0*}{t}{#42}"), member("b", ["a"])]))
        self.assertEqual(self.work[0]["args_format"],
                         "{skn2ffts_addr}{skn2i0*}{skn2t}{skn2#42}{skn3i_instance0*}{skn3o_instance0*}")

    def test_faults_name_the_scope_and_the_member(self):
        for description, cause in [
            (graph([member("a", ["x"], args="{t}")]), "scope 's', member 'a': .*no tiling data"),
            (graph([member("a", ["x"], args="{tiling_context}")]), "scope 's', member 'a': .*on the device"),
            (graph([member("a", ["x"], workspaces=[1] * 32769)]), "scope 's', member 'a': .*32768"),
            (scoped(chain(1), "early-start=7"), "scope 's': .*early-start"),
            (graph(chain(1, kernel="k"), kernels={"k": {"source": str(self.write("k.cpp", "/* open"))}}),
             "scope 's', member 'm0': .*k.cpp"),
        ]:
            self.assertRegex(self.refusal(description), cause)

    def test_a_32_bit_value_gets_a_warning(self):
        self.build(graph([member("a", ["x"], args="{o0*}{#.32b5}")]))
        self.assertRegex(self.warnings, "'a': .*32-bit {#.32b5} a slot of 8 bytes")

    def fingerprint(self, description):
        self.build(description)
        return self.fused()[0]["fingerprint"]

    def test_the_fingerprint_follows_the_code_and_not_the_data(self):
        base = scoped([member("a", ["x"], tiling="01", args="{i0*}{o0*}{t}{#1}"), member("b", ["x"])], "func-align=4")
        original = self.fingerprint(base)

        def changes(edit):
            edited = copy.deepcopy(base)
            edit(edited)
            return self.fingerprint(edited) != original

        self.assertTrue(changes(lambda g: g["nodes"].reverse()))
        self.assertTrue(changes(lambda g: g["nodes"][0].update(args="{o0*}{i0*}{t}{#1}")))
        self.assertTrue(changes(lambda g: g["nodes"][0].update(kernel="other")))
        self.assertTrue(changes(lambda g: g["nodes"][0].update(block_dim=2)))
        self.assertTrue(changes(lambda g: g["super_kernels"]["s"].update(options="func-align=8")))
        self.assertFalse(changes(lambda g: g["super_kernels"]["s"].update(options=" func-align = 4 :")))
        self.assertFalse(changes(lambda g: g["nodes"][0].update(tiling="02", args="{i0*}{o0*}{t}{#2}", cost_us=1)))
        self.assertFalse(changes(lambda g: g["nodes"].insert(0, node("unrelated", ["x"]))))

    def test_only_a_binary_with_the_fingerprint_links(self):
        name, fingerprint = "sk_s_start_m0_end_m1", self.fingerprint(graph(chain(2)))
        self.assertEqual(self.summary["unlinked_kernels"], [name])
        self.write("sk.o", ascend_elf(name))
        kernels = {name: {"binary": "sk.o", "fingerprint": fingerprint}}
        self.build(graph(chain(2), kernels=kernels), "--require_kernels")
        self.assertIn(ascend_elf(name), (self.folder / "model.om").read_bytes())
        self.assertRegex(self.refusal(graph(chain(2, block_dim=2), kernels=kernels)), f"kernel '{name}' is stale")
        self.assertRegex(self.refusal(graph(chain(2), kernels={name: {"binary": "sk.o"}})),
                         f"has no fingerprint, but this SuperKernel's is {fingerprint}")
        self.build(graph(chain(3), kernels=kernels))
        self.assertIn(f"kernel '{name}' has a fingerprint, but no SuperKernel has that name", self.warnings)


class Overlap(SuperKernelTest):
    def test_members_on_two_streams_need_stream_fusion_and_get_memory_events(self):
        nodes = [member("a", ["x"], stream="p", args="{o0*}"), member("b", ["a"], stream="q", args="{o0*}"),
                 member("c", ["a", "b"], stream="q", args="{o0*}")]
        self.assertRegex(self.refusal(scoped(nodes)), "scope 's', member 'b': .*stream-fusion=1")
        self.build(scoped(nodes, "stream-fusion=1"))
        self.assertEqual(self.work[0]["args_format"], "{skn2ffts_addr}{skn2o0*}{skn2event_addr1073741823*}"
                                                      "{skn5o0*}{skn5event_addr1073741823*}{skn6o0*}")

    def test_members_side_by_side_share_no_memory(self):
        def model(second_stream):
            return scoped([member("a", ["x"], stream="p"), member("b", ["x"], stream=second_stream),
                           member("end", ["x"], stream="p")], "stream-fusion=1")

        self.build(model("p"))
        self.assertTrue(self.share_bytes("a", "b"))
        self.build(model("q"))
        self.assertFalse(self.share_bytes("a", "b"))

    def early(self, options, source):
        self.write("k.cpp", source)
        self.build(scoped(chain(4, kernel="k"), options, "aclgraph", kernels={"k": {"source": "k.cpp"}}))
        return [entry["early_start_mask"] for entry in self.fused()[0]["members"]]

    def test_early_start_keeps_neighbours_apart(self):
        self.assertEqual(self.early("early-start=0", BOTH_CALLS), [0] * 4)
        self.assertTrue(self.share_bytes("m0", "m2"))
        self.assertEqual(self.early("early-start=1", BOTH_CALLS), [0x10, 0x30, 0x30, 0x20])
        self.assertFalse(self.share_bytes("m0", "m2"))

    def test_forced_calls_overlap_even_without_early_start(self):
        self.early("early-start=0",
                   "void a() { WaitPreTaskEnd<true>(); SetNextTaskStart<PIPE_MTE3, PIPE_FIX, true>(); }")
        self.assertFalse(self.share_bytes("m0", "m2"))

    def test_a_single_call_is_missed_with_one_warning(self):
        self.assertEqual(self.early("early-start=1", "void a() { SetNextTaskStart(); }"), [0] * 4)
        self.assertEqual(self.warnings.count("scope 's', member"), 1)
