"""--keep_schedule gives an unchanged graph the same bytes, and an edited one a short diff."""

import copy
import random

from harness import graph, node
from test_diff import DiffTest, layered


def tangle(seed):
    """Has in-place outputs, workspaces, and tensors that no argument names."""
    rng = random.Random(seed)
    nodes = layered(60, rng)
    for each in nodes:
        each.update(rng.choice([{}, {"in_place": [[0, 0]]}, {"workspaces": [rng.randrange(4000)]},
                                {"args": "{i0*}", "workspaces": [700]}]))
    return graph(nodes)


def early_weights(count):
    """A stream that ran ahead would waste so much memory here that omc holds it back unasked."""
    nodes = []
    for at in range(count):
        nodes += [node(f"weight{at}", ["x"], (1024, 1024), core="aiv", cost_us=40),
                  node(f"layer{at}", [f"layer{at - 1}" if at else "x", f"weight{at}"], core="aic", cost_us=100)]
    return graph(nodes)


class KeepSchedule(DiffTest):
    def summary(self, description, *flags, name="model"):
        self.compile(description, *flags, name=name)
        return self.read_json(f"{name}/summary.json")

    def tight_cap(self, description):
        return f"--max_memory={self.summary(description, '--parallel_streams=1')['memory_size'] * 11 // 10}"

    def assert_is_kept(self, description, *flags, kept="old/tasks.json"):
        """Gives the first compile's summary."""
        summary = self.summary(description, *flags, name="old")
        self.compile(description, f"--keep_schedule={kept}", *flags, name="new")
        for pattern in ("{}.om", "{}/tasks.json"):
            old, new = ((self.folder / pattern.format(name)).read_bytes() for name in ("old", "new"))
            self.assertTrue(old == new, pattern)
        return summary

    def test_an_unchanged_graph_keeps_its_bytes_under_every_cap(self):
        for seed, flags in ((0, []), (1, ["--max_tasks_per_stream=30"]), (4, ["--max_events=6"]),
                            (3, ["--max_streams=3"])):
            with self.subTest(flags):
                summary = self.assert_is_kept(tangle(seed), self.tight_cap(tangle(seed)), *flags,
                                              kept="old.om" if seed % 2 else "old/tasks.json")
                self.assertIn("memory", summary["event_pairs_by_reason"])
        for flags in ([], ["--disable_reuse_memory"], ["--parallel_streams=1"]):
            self.assert_is_kept(tangle(9), *flags)

    def test_the_cap_that_omc_sets_itself_is_kept_too(self):
        self.assertIn("memory", self.assert_is_kept(early_weights(40))["event_pairs_by_reason"])

    def test_an_edit_under_a_cap_moves_no_task(self):
        cap = self.tight_cap(old := tangle(1))
        self.compile(old, cap, name="old")
        (new := copy.deepcopy(old))["nodes"].insert(30, node("extra", [old["nodes"][30]["inputs"][0]], op="Extra"))
        new["nodes"][31]["inputs"][0] = "extra"
        self.compile(new, cap, "--keep_schedule=old/tasks.json", name="new")
        found = self.differences("old.om", "new.om")
        self.assertNotIn("moved", dict(found))
        self.assertLessEqual(len(found), 10, found)
        self.assert_is_kept(self.folder / "new.om", cap)

    def test_memory_that_can_be_saved_is_saved(self):
        wasteful = self.summary(tangle(2), "--disable_reuse_memory", name="old")
        self.assertLess(self.summary(tangle(2), "--keep_schedule=old.om")["memory_size"], wasteful["memory_size"])

    def test_offsets_that_are_not_safe_are_not_kept(self):
        self.compile(tangle(3), name="old")
        tasks, rng = self.read_json("old/tasks.json"), random.Random(1)
        for arg in (arg for task in tasks["tasks"] for arg in task.get("args", [])):
            arg["offset"] = rng.choice([0, 512, 1024, 7, 2 ** 64 - 512])
        self.compile(tangle(3), f"--keep_schedule={self.write('edited.json', tasks)}")
        self.omc("verify", "model.om")

    def test_a_kept_plan_that_is_slow_gets_a_warning(self):
        self.compile(tangle(4), "--parallel_streams=1", name="serial")
        self.assertRegex(self.compile(tangle(4), "--keep_schedule=serial.om").stderr, r"\d% slower than a fresh one")
        self.compile(tangle(4), name="parallel")
        self.assertEqual(self.compile(tangle(4), "--keep_schedule=parallel.om").stderr, "")
