"""What `omc compile --dump` writes, and the summary that it prints."""

import hashlib

from harness import TESTDATA, OmcTest, graph, node, tensor

REPORTS = ("summary", "tasks", "memory", "super_kernels")


class Reports(OmcTest):
    def assert_schema_knows_every_key(self, value, text):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            self.assertTrue(isinstance(key, int) or f'"{key}"' in text, key)
            if isinstance(item, (dict, list)) and key != "event_pairs_by_reason":
                self.assert_schema_knows_every_key(item, text)

    def test_the_examples_match_the_schemas(self):
        for example in ("attached_streams", "super_kernel"):
            self.compile(TESTDATA / f"examples/{example}.json", "--max_tasks_per_stream=24")
            for report in REPORTS:
                document = self.read_json(f"model/{report}.json")
                self.assert_matches_schema(document, f"{report}.schema.json")
                self.assert_schema_knows_every_key(document,
                                                   (TESTDATA.parent / f"schemas/{report}.schema.json").read_text())

    def test_reports_do_not_depend_on_the_output_path(self):
        for name in ("one", "deep/two"):
            self.compile(TESTDATA / "examples/super_kernel.json", name=name)
        for report in REPORTS:
            self.assertEqual((self.folder / f"one/{report}.json").read_bytes(),
                             (self.folder / f"deep/two/{report}.json").read_bytes())

    def test_summary_gives_times_bounds_and_streams(self):
        text = self.compile(graph([node("a", ["x"], stream="main"), node("b", ["a"], stream="side"),
                                   node("c", ["a"], stream="main"), node("d", ["b", "c"], stream="main")]),
                            "--launch_us=5", "--event_us=0.5").stdout
        summary = self.read_json("model/summary.json")
        self.assertEqual([summary[key] for key in ("modelled_us", "lower_bound_us", "one_stream_us")], [77, 75, 100])
        self.assertEqual([(stream["role"], stream["name"], stream["busy_us"]) for stream in summary["streams"]],
                         [("labelled", "main", 75), ("labelled", "side", 25)])
        self.assertEqual((summary["event_pairs_by_reason"], summary["unlinked_kernels"]), ({"data": 2}, ["Op"]))
        self.assertEqual(summary["memory_lower_bound"], 5 * 1024)
        self.assertEqual(summary["bound_with_events_us"], 76)
        self.assertIn("77.0 us (lower bound 75.0 us, 76.0 us with events; one stream 100.0 us)", text)
        self.assertIn("can be inspected, but not run on a device", text)

    def test_tasks_give_digests_and_values(self):
        self.write("k.o", b"\x7fELF code")
        text = self.compile(graph([node("a", ["x", "w"], kernel="k", tiling="c0ffee", args="{i1*}{o0*}{t}{#7}")],
                                  constants=[dict(tensor("w"), fill=1)], kernels={"k": {"binary": "k.o"}})).stdout
        self.assertNotIn("unlinked", text)
        task = self.read_json("model/tasks.json")["tasks"][0]
        self.assertEqual(task["binary"], hashlib.sha256(b"\x7fELF code").hexdigest())
        self.assertEqual(task["tiling"], hashlib.sha256(bytes.fromhex("c0ffee")).hexdigest())
        self.assertEqual([(arg["kind"], arg.get("tensor"), arg.get("value")) for arg in task["args"]],
                         [("constant", "w", None), ("output", "a", None), ("tiling", None, None), ("value", None, 7)])

    def test_memory_gives_writers_and_readers_through_views_and_aliases(self):
        view = {"name": "v", "op": "Reshape", "inputs": ["a"], "outputs": [tensor("v")], "view": True}
        self.compile(graph([node("a", ["x"], workspaces=[100]), view, node("b", ["v", "v"]),
                            node("c", ["a"], alias=[[0, 0]]), node("d", ["b", "c"])]))
        buffers = {buffer["name"]: buffer for buffer in self.read_json("model/memory.json")["buffers"]}
        self.assertEqual(list(buffers), ["x", "a", "a:ws0", "b", "c", "d"])
        self.assertEqual([buffers["a"][key] for key in ("size", "writers", "readers")], [544, ["a"], ["b", "c"]])
        self.assertEqual((buffers["c"]["alias_of"], buffers["c"]["offset"]), ("a", buffers["a"]["offset"]))
        self.assertTrue(buffers["d"]["output"])

    def test_the_manifest_gives_each_members_slots(self):
        self.compile(TESTDATA / "examples/super_kernel.json")
        kernel, = self.read_json("model/super_kernels.json")["super_kernels"]
        slots = [slot for member in kernel["members"] for slot in member["slots"]] + kernel["slots"]
        self.assertEqual([slot["index"] for slot in slots], list(range(kernel["args_format"].count("{"))))
        self.assertEqual([slot["value"] for slot in slots if slot["kind"] == "value"], [4096, 6])
        self.assertEqual([member["tiling"] for member in kernel["members"]], ["001000000000c03f", "", "00100000"])
        self.assertEqual(kernel["members"][1]["early_start"], "AIV_TO_AIV_SET | AIV_TO_AIV_WAIT")

    def test_the_summary_says_why_a_scope_was_split(self):
        text = self.compile(graph([node("a", ["x"], super_kernel="s"), node("outsider", ["a"]),
                                   node("c", ["outsider"], super_kernel="s")])).stdout
        self.assertRegex(text, "scope 's' was split: .*outsider")
