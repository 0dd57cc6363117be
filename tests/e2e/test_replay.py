"""What `omc replay` finds and writes without host kernels."""

import collections
import struct

from harness import TESTDATA, OmcTest, graph, node
from task_edits import RECORD, WAIT, with_tasks, without_event

ATTACHED = TESTDATA / "examples/attached_streams.json"
FUSED = TESTDATA / "examples/super_kernel.json"
RECORDS = "chip_swimlane_records.json"
# In modelled time `a` ends long before `c` starts, so a lost event shows only in another order.
LUCKY = graph([node("a", ["x"], stream="side", cost_us=1), node("b", ["x"], stream="main", cost_us=50),
               node("c", ["a", "b"], stream="main")])
WIDE = graph([node("cube", ["x"], core="aic", block_dim=60), node("vector", ["x"], block_dim=7),
              node("mixed", ["cube", "vector"], core="mix", block_dim=5), node("cpu", ["mixed"], core="aicpu"),
              node("last", ["cpu"])], outputs=["last", "x"])


class ReplayTest(OmcTest):
    def replay(self, *words, status=0, output="out"):
        self.done = self.omc("replay", *words, f"--output={output}", status=status)
        report = self.read_json(f"{output}/replay.json")
        self.assert_matches_schema(report, "replay.schema.json")
        return report

    def damage(self, edit):
        self.write("model.om", with_tasks((self.folder / "model.om").read_bytes(), edit))


class Execution(ReplayTest):
    def test_a_lost_event_that_timing_hides_shows_when_the_writer_starves(self):
        self.compile(LUCKY)
        self.assertEqual(self.replay("model.om", "--orders=9", "--steps=2")["mismatches"], [])
        self.damage(without_event(0))
        self.replay("model.om")
        self.assertIn("--orders=2 starves every stream", self.done.stdout)
        found = self.replay("model.om", "--orders=2", status=1)["mismatches"][0]
        self.assertEqual(found["kind"], "stale")
        self.assertRegex(found["order_name"], r"stream \d starved")
        self.assertRegex(found["message"], r"^'c' \(task \d, stream \d\) reads 'a' before 'a' .* has written it")

    def test_a_hang_names_the_blocked_tasks_and_leaves_no_launch(self):
        self.compile(LUCKY)
        self.damage(without_event(0, [RECORD]))
        report = self.replay("model.om", "--orders=3", status=1)
        self.assertRegex(self.done.stdout,
                         r"hang: .*\n  the wait for event 0 \(task \d, stream \d\), which holds up 'c'")
        self.assertEqual((report["launches"], report["orders"]), ([], 0))

    def test_a_record_with_no_wait_stays_set(self):
        self.compile(LUCKY)
        self.damage(without_event(0, [WAIT]))
        self.replay("model.om", status=1)
        self.assertIn("no wait takes the record of event 0", self.done.stdout)

    def test_an_event_left_over_lets_the_next_step_read_too_early(self):
        self.compile(graph([node("a", ["x"], stream="side"), node("b", ["a"], stream="main")]))

        def record_again_at_the_end(tasks):
            record = next(task for task in tasks if task.get(2) == RECORD)
            return tasks[:-1] + [{**record, 10: tasks[-1].get(10, 0)}, tasks[-1]]

        self.damage(record_again_at_the_end)
        found = self.replay("model.om", "--steps=2", "--orders=2", status=1)["mismatches"]
        self.assertEqual([each["step"] for each in found if each["kind"] == "stale"], [1])


class Files(ReplayTest):
    def setUp(self):
        super().setUp()
        self.compile(WIDE, name="wide")
        self.compile(FUSED, name="fused")

    def test_records_have_a_row_per_block_and_core_and_keep_every_edge(self):
        report = self.replay("wide.om", "fused.om", "--steps=2")
        self.assertEqual([(each["callable"], each["step"]) for each in report["launches"]],
                         [(0, 0), (1, 0), (0, 1), (1, 1)])
        records = self.read_json(f"out/{RECORDS}")
        rows, types = records["aicore_tasks"], records["metadata"]["core_types"]
        self.assertEqual(sorted((row[0], row[2]) for row in rows),
                         sorted({(row[0], row[1]) for row in records["aicpu_tasks"]}))
        by_core = sorted((row[0], row[3] - row[5], row[4]) for row in rows)
        self.assertEqual([a for a, b in zip(by_core, by_core[1:]) if a[0] == b[0] and a[2] > b[1]], [])
        starts = [cycles for _, cycles in records["metadata"]["run_boundaries"]]
        self.assertGreater(starts[0], 0)
        for launch, start, end in zip(report["launches"], starts, starts[1:] + [2**63]):
            own = [row for row in rows if start <= row[3] < end]
            deps = self.read_json(f"out/{launch['folder']}/deps.json")
            self.assertEqual(deps, self.read_json(f"out/deps_callable_{launch['callable']}.json"))
            wanted = collections.Counter()
            for task in deps["tasks"]:
                for kind, func in zip(("aic", "aiv", "aiv"), task["kernel_ids"]):
                    wanted[int(task["task_id"]), kind] += task["block_num"] if func >= 0 else 0
            self.assertEqual(collections.Counter((row[1], types[row[0]]) for row in own), +wanted)
            for edge in deps["edges"]:
                self.assertLessEqual(max((row[4] for row in own if row[1] == int(edge["pred"])), default=0),
                                     min((row[3] for row in own if row[1] == int(edge["succ"])), default=end))
            alone = self.read_json(f"out/{launch['folder']}/{RECORDS}")["aicore_tasks"]
            self.assertEqual([(*row[:2], row[3] + start - 1) for row in alone], [(*row[:2], row[3]) for row in own])
        self.assertEqual(report["launches"][0]["core_records"], 60 + 7 + 15 + 1)
        self.assertEqual(report["launches"][0]["modelled_us"], self.read_json("wide/summary.json")["modelled_us"])

    def test_merged_files_give_each_launch_ids_of_its_own(self):
        report = self.replay("wide.om", "fused.om", "--steps=3", "--window=1:3")

        def read(folder):
            deps, names = (self.read_json(f"out/{folder}/{name}.json") for name in ("deps", "name_map"))
            kernels = [names["callable_id_to_name"].get(str(max(task["kernel_ids"]))) for task in deps["tasks"]]
            edges = [(int(edge["pred"]), int(edge["succ"])) for edge in deps["edges"]]
            return kernels, edges, [row[1] for row in self.read_json(f"out/{folder}/{RECORDS}")["aicore_tasks"]]

        kernels, edges, rows = [], [], []
        for own_kernels, own_edges, own_rows in (read(launch["folder"]) for launch in report["launches"]):
            edges += [(pred + len(kernels), succ + len(kernels)) for pred, succ in own_edges]
            rows += [task + len(kernels) for task in own_rows]
            kernels += own_kernels
        self.assertEqual(read(report["merged"]), (kernels, edges, rows))
        deps = self.read_json("out/merged/deps.json")
        self.assertEqual([int(task["task_id"]) for task in deps["tasks"]], list(range(len(kernels))))
        self.assertEqual(len({tensor["tensor_id"] for tensor in deps["tensors"]}), len(deps["tensors"]))

    def test_deps_show_members_one_by_one_and_compile_writes_the_same(self):
        self.replay("fused.om")
        deps = self.read_json("out/deps_callable_0.json")
        names = self.read_json("out/name_map_callable_0.json")
        self.assertEqual((deps, names), (self.read_json("fused/deps.json"), self.read_json("fused/name_map.json")))
        self.assertEqual([names["callable_id_to_name"][str(task["kernel_ids"][1])] for task in deps["tasks"]],
                         ["scale", "add_n", "cap", "Add"])
        for source in ("creator", "explicit"):
            self.assertEqual([(edge["pred"], edge["succ"]) for edge in deps["edges"] if edge["source"] == source],
                             [("0", "1"), ("1", "2"), ("2", "3")])
        for tensor in deps["tensors"]:
            digest = 0xCBF29CE484222325
            for byte in struct.pack("<QI", int(tensor["buffer_addr"]), tensor["version"]):
                digest = (digest ^ byte) * 0x100000001B3 % 2**64
            self.assertEqual((tensor["tensor_id"], tensor["buffer_numel"]), (str(digest), "4096"))
        self.assertEqual(deps["tasks"][0]["args"][0]["strides"], [128, 1])

    def test_the_trace_has_lanes_and_each_launch_its_own_arrows(self):
        self.compile(ATTACHED, name="attached")
        self.replay("attached.om", "fused.om", "--steps=2")
        events = self.read_json("out/trace.json")["traceEvents"]
        bars = {event["id"]: event for event in events if event["ph"] == "X"}
        lanes = {(event["pid"], event["tid"]): event["args"]["name"]
                 for event in events if event["name"] == "thread_name"}
        self.assertEqual({(bar["pid"], bar["tid"]) for bar in bars.values()}, set(lanes))
        self.assertIn("AIV_24", lanes.values())
        self.assertTrue(any(name.endswith("(side)") for name in lanes.values()))
        launches = [bar for bar in bars.values() if bar["name"].startswith("launch ")]
        arrows = collections.defaultdict(list)
        for event in events:
            if event["cat"] == "flow":
                self.assertIn(event["name"], ("dependency", "event"))
                arrows[event["id"]].append(bars[event["bind_id"]])
        inside = [[(a["name"], b["name"]) for a, b in arrows.values()
                   if launch["ts"] <= a["ts"] <= b["ts"] < launch["ts"] + launch["dur"]] for launch in launches]
        self.assertEqual(sum(map(len, inside)), len(arrows))
        self.assertEqual(inside[:2], inside[2:])
        self.assertEqual(inside[1], [("scale_spmd(t0)", "add_n_spmd(t1)"), ("add_n_spmd(t1)", "cap_spmd(t2)"),
                                     ("cap_spmd(t2)", "Add_spmd(t3)")])

    def test_launches_outside_the_window_leave_nothing(self):
        report = self.replay("wide.om", "fused.om", "--steps=4", "--window=2:3")
        self.assertEqual([launch["step"] for launch in report["launches"]], [2, 2])
        self.assertEqual(sorted(path.name for path in self.folder.glob("out/launch_*")), ["launch_0", "launch_1"])
        self.replay("wide.om", "fused.om", output="one")
        self.assertEqual(self.read_json(f"out/{RECORDS}"), self.read_json(f"one/{RECORDS}"))
        self.assertEqual(self.replay("wide.om", "--window=1:1")["launches"], [])
        self.assertEqual(self.read_json(f"out/{RECORDS}")["aicore_tasks"], [])
        self.assertIn("left from an earlier run", self.done.stderr)

    def test_a_profile_replaces_costs(self):
        self.compile(graph([node("a", ["x"]), node("b", ["a"])]))
        self.write("ops.csv", "Op Name,Task Duration(us)\na,100\n")
        self.assertEqual(self.replay("model.om", "--profile=ops.csv")["launches"][0]["modelled_us"], 100 + 1 + 20)

    def test_bad_usage_is_refused_by_cause(self):
        for flags, cause in ((["--window=2"], "FIRST:END"), (["--window=-1:1"], "--window"), (["--steps=0"], "--steps"),
                             (["--steps=3", "--window=2:1"], "ends before it starts"), (["--rtol=nan"], "--rtol"),
                             (["--steps=3", "--window=0:4"], "past the last step"), (["--steps=20000"], "--window"),
                             (["wide.json"], "wide.json")):
            with self.subTest(flags):
                self.assertIn(cause, self.omc("replay", "wide.om", *flags, "--output=out", status=2).stderr)
                self.assertFalse((self.folder / "out").exists())
