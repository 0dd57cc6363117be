"""Declared launches: their rules, and the races and waste of GE that omc avoids."""

import re

from harness import graph, node, tensor
from task_list import TaskListTest

READ, WRITE, SCRATCH = "{i_instance0*}", "{o_instance0*}", "{ws0*}"


def launch(name, args="{#0}", stream=None, **fields):
    return {"name": name, "args": args, "cost_us": 10, **({"attached_stream": stream} if stream else {}), **fields}


def custom(name, inputs, launches, **fields):
    return {"name": name, "op": "Custom", "inputs": inputs, "outputs": [tensor(name)], "launches": launches, **fields}


def layer(name, source, key="side"):
    """Forks to an attached stream, which fills a workspace, and joins again."""
    return custom(name, [source], [launch("plan", READ + SCRATCH, key),
                                   launch("run", READ + SCRATCH + WRITE, after=["plan"], reads=["ws0"])],
                  workspaces=[4096])


def layers(count, key=lambda index: "side"):
    return graph([layer(f"n{index}", f"n{index - 1}" if index else "x", key(index)) for index in range(count)])


class FewerEventsThanGe(TaskListTest):
    def test_crossing_edges_take_one_event(self):
        self.build(graph([node("a", ["x"], stream="0"), node("b", ["a"], stream="0"),
                          node("c", ["b"], stream="1"), node("d", ["c", "a"], stream="1")]))
        self.assertEqual(self.pairs(), ["data"])

    def test_order_through_a_third_stream_takes_no_event(self):
        self.build(graph([node("a", ["x"], stream="0"), node("b", ["a"], stream="1"),
                          node("c", ["a", "b"], stream="2")]))
        self.assertEqual(self.pairs(), ["data", "data"])

    def test_implied_declared_edges_are_pruned(self):
        self.build(graph([custom("n", ["x"], [launch("l0"), launch("l1"),
                                              launch("l2", WRITE, "side", after=["l0", "l1"])])]))
        self.assertEqual(self.listing(), ["n.l0", "n.l1", "record 0", "wait 0", "n.l2"])

    def test_event_ids_are_recycled_for_600_forks_and_joins(self):
        self.build(layers(600), "--soc_version=Ascend310P3")
        self.assertGreaterEqual(len(self.pairs()), 1199)
        self.assertLess(self.summary["event_num"], 20)

    def test_declared_workspaces_share_bytes_with_tensors(self):
        self.build(graph([node("big", ["x"], shape=(64, 64)), node("small", ["big"]),
                          dict(layer("n", "small"), workspaces=[8192])]))
        self.assertLess(self.summary["memory_size"], 2 * 8192)


class SaferThanGe(TaskListTest):
    def test_an_attached_launch_waits_for_its_inputs_and_control_edges(self):
        self.build(graph([node("a", ["x"]), node("gate", ["x"]), dict(layer("n", "a"), after=["gate"])]))
        self.assertEqual(self.ended_before()["n.plan"], {"a", "gate"})

    def test_an_attached_launch_that_names_no_input_may_run_ahead(self):
        description = graph([node("a", ["x"]), layer("n", "a")])
        description["nodes"][1]["launches"][0]["args"] = SCRATCH
        self.build(description)
        self.assertEqual(self.ended_before()["n.plan"], set())

    def test_a_side_stream_that_never_rejoins(self):
        self.build(graph([custom("n", ["x"], [launch("main", READ), launch("late", WRITE, "side"),
                                              launch("log", READ, "side")]), node("reader", ["n"])]))
        self.assertRegex(self.warnings, "node 'n': launch 'log' on attached stream 'side' never rejoins")
        self.assertIn("n.late", self.ended_before()["reader"])
        self.assertIn("n.log", self.ended_before()["END_GRAPH"])

    def test_memory_lives_until_the_last_attached_launch_ends(self):
        def model(joins):
            launches = [launch("slow", READ, "side"), launch("main", READ + WRITE, after=["slow"] if joins else [])]
            return graph([node("a", ["x"]), custom("n", ["a"], launches), node("b", ["n"]), node("c", ["b"])])

        self.build(model(joins=True))
        self.assertTrue(self.share_bytes("a", "b"))
        self.build(model(joins=False))
        self.assertFalse(self.share_bytes("a", "b"))

    def test_events_survive_splitting(self):
        self.build(layers(30), "--max_tasks_per_stream=64")
        self.assertGreater(self.summary["stream_num"], 4)
        self.assertLessEqual(self.deepest_queue(), 64)
        self.assertEqual({task["event"] for task in self.tasks if "event" in task},
                         set(range(self.summary["event_num"])))
        self.assertEqual(len(self.ended_before()["n29.run"]), 59)

    def test_one_node_is_split_across_streams(self):
        self.build(graph([custom("n", ["x"], [launch(f"l{index}", WRITE) for index in range(450)])]))
        self.assertEqual(self.summary["stream_num"], 2)
        self.assertLessEqual(self.deepest_queue(), 2013)
        self.assertEqual(len(self.ended_before()["n.l449"]), 449)

    def test_the_950_leaves_splitting_to_its_runtime(self):
        self.build(layers(300), "--soc_version=Ascend950PR_9579")
        self.assertEqual(self.summary["stream_num"], 2)
        self.assertGreater(self.deepest_queue(), 2014)
        self.assertEqual(len(self.ended_before()["n299.run"]), 599)


class Streams(TaskListTest):
    def test_keys_are_numbered_after_the_logical_streams_in_order_of_request(self):
        self.build(graph([node("a", ["x"], stream="0"), node("b", ["a"], stream="1"),
                          dict(layer("p", "b", "a"), stream="2"), dict(layer("q", "p", "a"), stream="0"),
                          dict(layer("r", "q", "b"), stream="0")]))
        self.assertEqual([self.stream_of(name) for name in ("p.plan", "q.plan", "r.plan")], [3, 3, 4])

    def test_an_event_stands_between_the_launches_that_it_orders(self):
        self.build(graph([custom("n", ["x"], [launch("l0", WRITE), launch("l1", stream="a"),
                                              launch("l2", stream="b", after=["l0"])])]))
        self.assertEqual(self.listing(), ["n.l0", "record 0", "n.l1", "wait 0", "n.l2"])

    def test_a_chain_through_an_attached_stream(self):
        self.build(graph([custom("n", ["x"], [launch("l0"), launch("l1", stream="a", after=["l0"]),
                                              launch("l2", stream="a", after=["l1"]),
                                              launch("l3", WRITE, after=["l2"])])]))
        self.assertEqual(self.listing(), ["n.l0", "record 0", "wait 0", "n.l1", "n.l2", "record 1", "wait 1", "n.l3"])
        self.assertEqual((self.summary["event_num"], self.pairs()), (2, ["declared"] * 2))
        self.assertNotIn("node 'n'", self.warnings)

    def test_sixty_layers_with_one_key_add_one_stream(self):
        self.build(layers(60))
        self.assertEqual(self.summary["stream_num"], 2)

    def test_a_requested_stream_counts_though_nothing_runs_on_it(self):
        self.build(graph([custom("n", ["x"], [launch("only", WRITE)], attached_streams=["spare"])]))
        self.assertEqual((self.summary["stream_num"], self.summary["event_num"]), (2, 0))

    def test_main_launches_follow_their_node_to_any_stream(self):
        branches = [custom(f"n{index}", ["x"], [launch("first", READ + WRITE), launch("second", WRITE)])
                    for index in range(4)]
        self.build(graph(branches + [node("sum", [branch["name"] for branch in branches])]))
        streams = [(self.stream_of(f"n{index}.first"), self.stream_of(f"n{index}.second")) for index in range(4)]
        self.assertEqual(sorted(streams), [(stream, stream) for stream in range(4)])

    def test_max_streams_counts_attached_and_split_streams(self):
        self.build(layers(3, key=str), "--max_streams=4")
        self.assertEqual(self.summary["stream_num"], 4)
        self.assertRegex(self.refusal(layers(3, key=str), "--max_streams=3"), "needs 4 streams.*--max_streams is 3")
        self.build(layers(12), "--max_tasks_per_stream=64")
        need = self.summary["stream_num"]
        self.assertRegex(self.refusal(layers(12), "--max_tasks_per_stream=64", f"--max_streams={need - 1}"),
                         f"needs {need} streams.*--max_streams is {need - 1}")

    def test_more_keys_than_the_chip_has_streams(self):
        many = custom("n", ["x"], [launch("only", WRITE)], attached_streams=[str(key) for key in range(5000)])
        self.assertRegex(self.refusal(graph([many])), "node 'n': it asks for 5000 attached streams")


class Rules(TaskListTest):
    def model(self, *launches, **fields):
        return graph([custom("n", ["", "x"], list(launches), **{"workspaces": [64], **fields})])

    def test_args_that_the_loader_would_reject(self):
        for args, cause in [("{i1*}", "takes only"), ("{overflow_addr}", "takes only"),
                            ("{#.32b1}", "takes only"), ("{i_instance1*}", "i_instance1"), ("{ws1*}", "1 workspace"),
                            ("{o_instance1*}", "o_instance1"), ("{#1}" * 8192, "8193 arguments")]:
            with self.subTest(args=args[:20]):
                self.assertRegex(self.refusal(self.model(launch("bad", WRITE + args))),
                                 f"node 'n': launch 'bad': .*{cause}")

    def test_an_output_needs_a_writer(self):
        for only in (launch("a", READ), launch("a", WRITE, reads=["o0"])):
            self.assertIn("node 'n': no launch writes output 0", self.refusal(self.model(only)))

    def test_an_unordered_reader_is_an_error_in_either_order(self):
        writer, reader = launch("w", SCRATCH + WRITE), launch("r", SCRATCH, "side", reads=["ws0"])
        for launches in ((writer, reader), (reader, writer)):
            self.assertIn("launch 'r' reads workspace 0 while launch 'w' may be writing",
                          self.refusal(self.model(*launches)))

    def test_reading_an_aliased_input_is_reading_the_output(self):
        racing = self.model(launch("w", WRITE), launch("r", READ, "side"), alias=[[0, 1]])
        self.assertIn("launch 'r' reads output 0 (an alias of input 1) while launch 'w'", self.refusal(racing))

    def test_unordered_writers_get_a_warning_and_readers_follow_both(self):
        description = self.model(launch("low", WRITE), launch("high", WRITE, "side"))
        description["nodes"].append(node("reader", ["n"]))
        self.build(description)
        self.assertIn("launch 'low' and launch 'high' may write output 0 at the same time", self.warnings)
        self.assertEqual(self.ended_before()["reader"], {"n.low", "n.high"})

    def test_warnings_for_what_the_known_loader_cannot_run(self):
        for core, warning in [("aicpu", "on the AI cores"), ("mix", "no sync address")]:
            self.build(self.model(launch("b", WRITE, core=core)))
            self.assertRegex(self.warnings, f"node 'n': .*launch 'b' is {core}.*{warning}")
        self.build(self.model(launch("a", WRITE, reads=["ws0"])))
        self.assertIn("lists ws0 under `reads`, but its args do not name it", self.warnings)

    def test_a_star_names_every_workspace(self):
        self.build(self.model(launch("a", "{i_instance*}{o_instance*}{ws*}"), workspaces=[8] * 20))
        self.assertEqual(self.work[0]["args_format"], READ + WRITE + "".join(f"{{ws{slot}*}}" for slot in range(20)))

    def test_a_phone_takes_one_launch_and_nothing_more(self):
        only = launch("a", READ + WRITE)
        for description, cause in [(self.model(only, launch("b", after=["a"])), "node 'n': it has 2 launches"),
                                   (self.model(only, attached_streams=["k"]), "node 'n': it has the attached stream"),
                                   (self.model(only, stream="s"), "node 'n': it has the stream label"),
                                   (graph([node("n", ["x"], tiling="00")]), "node 'n': it has tiling"),
                                   (dict(self.model(only), outputs=["n", "x"]), "output 'x' .* no copy task")]:
            self.assertRegex(self.refusal(description, "--soc_version=KirinX90"), cause)
        self.build(self.model(only), "--soc_version=Kirin9030")
        self.assertTrue((self.folder / "model.omc").exists())

    def test_a_phone_lacks_some_dtypes(self):
        def using(dtype):
            return graph([node("n", ["x", "w"], outputs=[tensor("y", dtype=dtype)])], inputs=[tensor("x", dtype=dtype)],
                         constants=[dict(tensor("w", dtype=dtype), file="w.bin"),
                                    dict(tensor("idle", dtype="bfloat16"), fill=0)])
        self.write("w.bin", bytes(4096))
        for dtype in ("bfloat16", "complex64", "int4", "float8_e5m2", "float8_e8m0fnu"):
            message = self.refusal(using(dtype), "--soc_version=KirinX90")
            self.assertEqual(re.findall(f"tensor '(.*)': it is {dtype}, but", message), ["x", "w", "y"])
        for dtype in ("float64", "float8_e4m3fn"):
            self.build(using(dtype), "--soc_version=KirinX90")
