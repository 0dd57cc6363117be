"""The order of collectives within one file."""

import random

from onnx import helper

from atc_like import Model
from harness import graph, node, tensor
from jumping_run import JumpingFile, JumpingRun
from onnx_models import OnnxTest, model, op, tensors
from task_edits import with_tasks, without_event
from task_list import TaskListTest
from test_branches import branching, choice

ARGS = "{i_instance0*}{o_instance0*}"


def fan(*nodes, **fields):
    return graph(list(nodes), [entry["name"] for entry in nodes], **fields)


def meets(name, group="tp", inputs=("x",), **fields):
    return node(name, inputs, collective=group, **fields)


def with_launches(name, launches, **fields):
    return {"name": name, "op": "Op", "inputs": ["x"], "outputs": [tensor(name)], "launches": launches, **fields}


class Order(TaskListTest):
    def assert_in_order(self, names):
        """Members of one SuperKernel count as in order if it lists them so."""
        ended = self.ended_before()
        place = {member["name"]: (task["op"], at)
                 for task in self.work for at, member in enumerate(task.get("members", []))}
        for first, second in zip(names, names[1:]):
            (a, i), (b, j) = (place.get(name, (name, 0)) for name in (first, second))
            self.assertTrue(i < j if a == b else a in ended[b], f"{first} before {second} in {self.listing()}")

    def test_costs_do_not_matter_and_groups_overlap(self):
        self.build(fan(meets("cheap", cost_us=10), meets("dear", cost_us=900), meets("other", "dp", cost_us=900)))
        self.assert_in_order(["cheap", "dear"])
        self.assertLess(self.summary["modelled_us"], 1000)
        self.assertIn("collective=dp", self.omc("dump", "model.om").stdout)

    def test_an_unsorted_description_keeps_its_order(self):
        self.build(fan(meets("first", inputs=["late"]), meets("second"), node("late", ["x"])))
        self.assert_in_order(["first", "second"])
        self.assertRegex(self.refusal(fan(meets("first", inputs=["second"]), meets("second"))),
                         "'second' is a collective of group 'tp', .* follows 'first'")

    def test_a_scope_is_split_around_a_collective_outside_it(self):
        self.build(fan(meets("a", super_kernel="s"), meets("b"), meets("c", super_kernel="s")))
        self.assertIn("scope 's' was split into 2", self.warnings)
        self.assert_in_order("abc")

    def test_members_on_different_streams_get_an_event(self):
        self.build(fan(meets("a", super_kernel="s", stream="p"), meets("b", super_kernel="s", stream="q"),
                       super_kernels={"s": {"options": "stream-fusion=1"}}))
        self.assertIn("event_addr", self.work[0]["args_format"])

    def test_only_the_marked_launch_waits(self):
        launches = [{"name": "compute", "args": ARGS},
                    {"name": "send", "args": ARGS, "collective": "tp", "attached_stream": "side", "after": ["compute"]},
                    {"name": "end", "args": ARGS, "after": ["send"]}]
        for version in ("8.5", "9.2"):
            self.build(fan(meets("a", stream="own"), with_launches("b", launches)), f"--cann_version={version}")
            self.assert_in_order(["a", "b.send"])
            self.assertNotIn("a", self.ended_before()["b.compute"])

    def test_a_node_marks_all_its_launches_unless_they_say_otherwise(self):
        launches = [{"name": "p", "args": "{i_instance0*}", "attached_stream": "side"}, {"name": "q", "args": ARGS}]
        self.build(fan(with_launches("a", launches, collective="tp")))
        self.assert_in_order(["a.p", "a.q"])
        both = with_launches("a", [{"args": ARGS, "collective": "dp"}], collective="tp")
        self.assertIn("'collective' cannot stand beside 'launches'", self.refusal(fan(both)))
        self.assertIn("a view has no task", self.refusal(fan(meets("v", view=True))))

    def test_groups_that_could_starve_each_other_get_one_order(self):
        def ordered(blocks, *others):
            self.build(fan(meets("a", block_dim=blocks, stream="p"),
                           meets("b", "dp", block_dim=blocks, stream="q"), *others))
            return "a" in self.ended_before()["b"]

        self.assertEqual([ordered(24), ordered(25), ordered(8, node("c", ["x"], block_dim=40, synchronises=True))],
                         [False, True, True])

    def test_a_choice_stands_for_the_collectives_in_its_branches(self):
        picks = choice(([meets("p"), meets("q", cost_us=900)], "q"), ([meets("r")], "r"))
        nodes = [meets("first", inputs=["late"]), picks, meets("last", cost_us=900), node("late", ["x"])]
        self.compile(branching(*nodes, outputs=["first", "y", "last"]))
        file = JumpingFile((self.folder / "model.om").read_bytes())
        for condition, inner in ((1, ["p", "q"]), (0, ["r"])):
            for seed in range(4):
                run = JumpingRun(file, {"c": bytes([condition])}, random.Random(seed))
                self.assertEqual([name.split("/")[-1] for name in run.launched], ["late", "first", *inner, "last"])

    def test_linked_models_take_their_place_in_the_group(self):
        self.compile(graph([meets("a"), meets("b"), node("y", ["a", "b"])]), name="part")
        linked = {"name": "p", "model": "part.om", "inputs": ["late"], "outputs": [tensor("p")]}
        self.build(fan(meets("first"), linked, meets("last"), node("late", ["x"])))
        self.assert_in_order(["first", "p/a", "p/b", "last"])

    def test_ops_of_atc_keep_the_mark_that_a_rule_gave_them(self):
        source = Model(2)
        source.kernel("a", ["x"], 0)
        source.kernel("b", ["x"], 1)
        self.write("atc.om", source.finish(["a", "b"]))
        self.write("rules.json", {"omc_annotations": 1, "rules": [
            {"match": "a", "collective": "tp", "cost_us": 100}, {"match": "b", "collective": "tp", "cost_us": 900}]})
        self.compile("atc.om", "--annotations=rules.json", name="marked")
        self.omc("export", "marked.om", "--output=export")
        for again in ("marked.om", "export/graph.json"):
            self.build(again)
            self.assert_in_order("ab")
            self.assertEqual([task.get("launch_settings") for task in self.work][:2], ["collective=tp"] * 2)

    def test_verify_misses_no_lost_order(self):
        self.build(fan(meets("a", stream="p"), meets("b", stream="q")))
        wait = next(task for task in self.tasks if task.get("reason") == "control")
        self.write("broken.om", with_tasks((self.folder / "model.om").read_bytes(), without_event(wait["event"])))
        self.assertRegex(self.omc("verify", "broken.om", status=1).stdout,
                         "'b' .* may start before 'a' .* the next collective of their group")

    def test_random_graphs_keep_it_through_export_and_another_compile(self):
        for seed in range(8):
            draw, nodes = random.Random(seed), []
            for at in range(14):
                options = {"collective": ["tp", "dp", None], "super_kernel": ["s", "t", None, None],
                           "block_dim": [1, 8, 40], "cost_us": [1, 30, 400]}
                fields = {key: value for key, values in options.items() if (value := draw.choice(values))}
                nodes.append(node(f"n{at}", [draw.choice(["x", "x", *(entry["name"] for entry in nodes)])], **fields))
            self.compile(fan(*nodes), name="first")
            self.omc("export", "first.om", f"--output=export{seed}")
            for source in ("first.json", "first.om", f"export{seed}/graph.json"):
                with self.subTest(seed=seed, source=source):
                    self.build(source)
                    for group in ("tp", "dp"):
                        self.assert_in_order([entry["name"] for entry in nodes if entry.get("collective") == group])


class FromOnnx(OnnxTest):
    def test_the_three_of_onnx_runtime_get_a_group_and_shapes(self):
        ms = {"domain": "com.microsoft"}
        nodes = [op("AllReduce", "x x", "a b", **ms), op("AllGather", "a", "c", group_size=4, **ms),
                 op("AllGather", "b", "d", group_size=2, axis=0, group="tp", **ms), op("AllToAll", "c", "e", **ms),
                 op("AllGather", "x", "stored", **ms), op("AllReduce", "x", "other", domain="mine")]
        stored = [helper.make_tensor_value_info(name, 1, [16, 3]) for name in ("stored", "other")]
        source = model(nodes, {"x": [2, 3]}, ["d", "e", "stored", "other"], value_info=stored)
        source.opset_import.extend([helper.make_opsetid("com.microsoft", 1), helper.make_opsetid("mine", 1)])
        exported, world = self.imported(source), "hccl_world_group"
        self.assertEqual([entry.get("collective") for entry in exported["nodes"]],
                         [world, world, "tp", world, world, None])
        self.assertEqual([tensors(exported)[name]["shape"] for name in ("b", "d", "e", "stored")],
                         [[2, 3], [4, 3], [2, 12], [16, 3]])
        self.assert_matches_schema(exported, "graph.schema.json")
