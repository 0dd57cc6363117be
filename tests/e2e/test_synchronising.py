"""Kernels that wait for all their blocks never share the cores in a way that can deadlock."""

import itertools
import json
import random

import atc_like
from harness import graph, node, tensor
from kernel_files import KernelFileTest, without_batch_mode
from task_edits import with_tasks


def waiting(name, inputs=("x",), blocks=30, **fields):
    return node(name, inputs, **{"synchronises": True, "block_dim": blocks, "stream": name, **fields})


class Synchronising(KernelFileTest):
    def findings(self, edit=without_batch_mode):
        """What `verify` finds once the modes are gone, as the ops of each finding."""
        self.write("edited.om", with_tasks(self.model_bytes(), edit))
        done = self.omc("verify", "edited.om", "--format=json", status=None)
        verdict = json.loads(done.stdout)
        self.assert_matches_schema(verdict, "verify.schema.json")
        self.assertEqual(done.returncode, bool(verdict["findings"]))
        self.assertLessEqual({finding["check"] for finding in verdict["findings"]}, {"cores"})
        return [{self.tasks[task["index"]]["op"] for task in finding["tasks"]} for finding in verdict["findings"]]

    def test_batch_mode_only_where_it_is_needed(self):
        for nodes, modes in (([waiting("a"), waiting("b")], [1, 1]),
                             ([waiting("a"), waiting("b", blocks=18)], [0, 0]),
                             ([waiting("a"), waiting("b", ["a"])], [0, 0]),
                             ([waiting("a"), waiting("b", synchronises=False)], [0, 0]),
                             ([waiting("a", blocks=24, core="aic"), waiting("b", blocks=48)], [0, 0]),
                             ([waiting("a", blocks=18, core="mix", ratio="1:1"), waiting("b")], [0, 0]),
                             ([waiting("a", blocks=18, core="mix"), waiting("b")], [1, 1]),
                             ([waiting(name, blocks=17) for name in "abc"], [1, 1, 1])):
            with self.subTest(nodes):
                self.build(graph(nodes))
                self.assertEqual(self.modes(), modes)
                self.assertEqual(self.findings(), [{made["name"] for made in nodes}] * modes[0])
        self.assert_survives()

    def test_dump_and_diff_show_the_settings(self):
        self.compile(graph([node("a", ["x"], core="mix")]), name="old")
        self.build(graph([node("a", ["x"], core="mix", ratio="1:1", synchronises=True, schedule_mode=1)]))
        self.assert_matches_schema(self.read_json("model/tasks.json"), "tasks.schema.json")
        for command, status in ((["dump", "model.om"], 0), (["diff", "old.om", "model/tasks.json"], 1)):
            self.assertIn("ratio=1:1 synchronises schedule_mode=1", self.omc(*command, status=status).stdout)

    def test_the_ratio_decides_the_modelled_time(self):
        for ratio, side_by_side in (("1:2", False), ("1:1", True), ("1:0", True), ("0:1", True)):
            nodes = [node("a", ["x"], core="mix", ratio=ratio, block_dim=18), node("b", ["x"], block_dim=30)]
            self.build(graph(nodes, ["a", "b"]))
            self.assertEqual(self.summary["modelled_us"] < 40, side_by_side, ratio)

    def test_one_kernel_without_the_mode_is_enough(self):
        nodes = [waiting("a"), waiting("b"), waiting("c", ["a", "b"]), waiting("d", ["a", "b"])]
        self.build(graph(nodes))
        last = [task["op"] for task in self.work].index("d")
        self.assertEqual(self.findings(lambda tasks: without_batch_mode(tasks, [last])), [{"c", "d"}])

    def test_what_cannot_have_the_mode_is_ordered(self):
        def declaring(blocks):
            launches = [{"name": name, "args": "{o_instance%d*}" % at, "synchronises": True, "block_dim": blocks}
                        for at, name in enumerate("pq")]
            launches[0]["attached_stream"] = "side"
            return graph([{"name": "a", "op": "Op", "outputs": [tensor("y"), tensor("z")], "launches": launches}])

        for blocks, is_ordered in ((24, False), (25, True)):
            self.build(declaring(blocks))
            self.assertEqual("a.p" in self.ended_before()["a.q"], is_ordered)
        self.assert_survives()
        self.build(graph([waiting("a"), waiting("b")], soc_version="Ascend910A"))
        self.assertEqual((self.modes(), self.ended_before()["b"]), ([0, 0], {"a"}))

    def test_super_kernels_and_the_files_of_the_first_release(self):
        self.build(graph([node(name, ["x"], super_kernel=name, stream=name, block_dim=30) for name in "ab"]))
        self.assertEqual(self.modes(), [1, 1])
        # Without the modes, this is what 0.1.0 wrote.
        self.assertEqual(self.findings(), [{task["op"] for task in self.work}])
        self.compile(self.folder / "edited.om", name="mended")
        self.omc("verify", "mended.om")

    def test_more_blocks_than_cores_are_refused(self):
        self.assertRegex(self.refusal(graph([waiting("a", blocks=49)])), "node 'a'.* 48 .*block_dim")
        self.compile(graph([waiting("a", blocks=48, core="mix", ratio="0:1")]))

    def test_the_marks_of_another_compiler(self):
        for attrs, mode, status, text in (({"_inter_core_sync": True}, 0, 1, "60 of the 48 vector cores"),
                                          ({"_mode_in_args_first_field": 1}, 0, 1, "60 of the 48"),
                                          ({"_inter_core_sync": True}, 1, 0, "verified"),
                                          ({"_inter_core_sync": False}, 0, 0, "verified"),
                                          ({"_static_to_dynamic_softsync_op": True}, 0, 0, "If they do")):
            model = atc_like.Model(2)
            for stream, name in enumerate("ab"):
                model.kernel(name, ["x"], stream, stream, attrs=attrs, payload={11: 30, 21: mode})
            self.write("atc.om", model.finish(["a", "b"], after=[model.event("b", 1, 0)]))
            self.assertIn(text, self.omc("verify", "atc.om", status=status).stdout)

    def test_verify_agrees_with_trying_every_set(self):
        outcomes = set()
        for seed in range(40):
            rng, nodes = random.Random(seed), []
            for at in range(9):
                inputs = [made["name"] for made in nodes if rng.random() < 0.45]
                nodes.append(waiting(f"n{at}", inputs, rng.randint(4, 26), schedule_mode=seed % 2 * (at % 2)))
            self.build(graph(nodes))
            before, blocks = self.ended_before(), {made["name"]: made["block_dim"] for made in nodes}
            crowds = [set(some) for size in range(2, 10) for some in itertools.combinations(blocks, size)
                      if sum(map(blocks.get, some)) > 48 and not any(before[name] & set(some) for name in some)]
            found = self.findings()
            self.assertEqual(bool(found), bool(crowds), seed)
            self.assertTrue(not found or found[0] in crowds, seed)
            outcomes.add(bool(found))
            # On this chip they are ordered instead, and a compile that `verify` rejects would fail.
            self.compile(graph(nodes, soc_version="Ascend910A"))
        self.assertEqual(outcomes, {False, True})
