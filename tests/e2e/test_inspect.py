"""omc dump and omc verify, on sound and on damaged files."""

import json
import random
import subprocess

from atc_like import BASE, INVALIDATE, KERNEL_EX, chain
from harness import OMC, ROOT, TESTDATA, OmcTest, graph, node
from task_edits import RECORD, STREAM, TYPE, with_tasks, without_event

FORK = graph([node("a", ["x"], stream="main"), node("b", ["a"], stream="side"), node("c", ["a"], stream="main"),
              node("d", ["b", "c"], stream="main")])


class InspectTest(OmcTest):
    def edited(self, edit):
        return self.write("edited.om", with_tasks((self.folder / "model.om").read_bytes(), edit)).name

    def verdict(self, path, *flags, status):
        verdict = json.loads(self.omc("verify", path, "--format=json", *flags, status=status).stdout)
        self.assert_matches_schema(verdict, "verify.schema.json")
        return verdict


class Verify(InspectTest):
    def test_unlinked_kernels_are_a_note_unless_they_are_required(self):
        self.compile(FORK)
        verdict = self.verdict("model.om", status=0)
        self.assertEqual(verdict["result"], "verified")
        self.assertIn("not run on a device", verdict["notes"][0])
        self.assertEqual(self.verdict("model.om", "--require_kernels", status=1)["findings"][0]["check"], "kernels")

    def test_a_lost_event_names_tasks_streams_tensor_and_bytes(self):
        self.compile(FORK)
        finding = self.verdict(self.edited(without_event(0)), status=1)["findings"][0]
        buffer = next(b for b in self.read_json("model/memory.json")["buffers"] if b["name"] == "a")
        self.assertEqual([(task["op"], task["stream"]) for task in finding["tasks"]], [("a", 0), ("b", 1)])
        self.assertEqual((finding["check"], finding["tensors"]), ("dependency", ["a"]))
        self.assertEqual(finding["bytes"], [buffer["offset"], buffer["offset"] + buffer["size"]])

    def test_the_manual_shows_what_a_lost_declared_dependency_prints(self):
        self.compile(TESTDATA / "examples/attached_streams.json", "--parallel_streams=1")
        finding, fix = self.omc("verify", self.edited(without_event(0)), status=1).stdout.splitlines()[:2]
        self.assertIn(f"{finding}\n{fix}\n", (ROOT / "docs/inspecting.md").read_text())

    def test_a_deadlock_can_be_verified_dumped_and_compared(self):
        self.compile(FORK)
        path = self.edited(without_event(0, [RECORD]))
        self.assertEqual(self.verdict(path, status=1)["findings"][0]["check"], "deadlock")
        self.assertIn("event 0, which never ends", self.omc("dump", path).stdout)
        self.assertIn("a deadlock keeps from running 0 -> ", self.omc("diff", "model.om", path, status=1).stdout)

    def test_control_flow_that_omc_cannot_follow_exits_3(self):
        self.compile(FORK)
        verdict = self.verdict(self.edited(lambda tasks: [{TYPE: 7}] + tasks), status=3)
        self.assertEqual((verdict["result"], verdict["findings"]), ("unchecked", []))
        self.assertIn("STREAM_SWITCH", verdict["unchecked"][0])

    def test_many_findings_are_counted(self):
        self.compile(graph([node(f"n{at}", [f"n{at - 1}" if at else "x"]) for at in range(50)]))
        verdict = self.verdict(self.edited(lambda tasks: [{**task, STREAM: 7} for task in tasks]), status=1)
        self.assertEqual((len(verdict["findings"]), verdict["omitted_findings"]), (20, 31))

    def test_a_kirin_file_verifies(self):
        self.compile(graph([node("a", ["x"]), node("b", ["a"])]), "--soc_version=KirinX90")
        self.omc("verify", "model.omc")
        self.omc("diff", "model.omc", "model/tasks.json", "--addresses")


class Dump(InspectTest):
    def test_json_is_the_report(self):
        for example in ("attached_streams", "super_kernel"):
            self.compile(TESTDATA / f"examples/{example}.json")
            self.assertEqual(self.omc("dump", "model.om", "--format=json").stdout,
                             (self.folder / "model/tasks.json").read_text())

    def test_the_partitions_add_up_to_the_file(self):
        self.compile(FORK)
        rows = self.omc("dump", "model.om").stdout.split("partitions\n")[1].split("\n\n")[0].splitlines()
        self.assertEqual(256 + 8 + sum(24 + int(row.split()[1]) for row in rows),
                         (self.folder / "model.om").stat().st_size)

    def test_filters_apply_to_json_and_mark_it(self):
        self.compile(FORK)
        text = self.omc("dump", "model.om", "--format=json", "--stream=1", "--events").stdout
        self.assert_matches_schema(json.loads(text), "tasks.schema.json")
        self.assertEqual([task["type"] for task in json.loads(text)["tasks"]], ["EVENT_WAIT", "EVENT_RECORD"])
        self.assertIn("lacks some of its tasks", self.omc("diff", self.write("part.json", text), "model.om",
                                                          status=2).stderr)

    def test_unknown_tasks_and_fields_are_listed(self):
        self.compile(FORK)
        path = self.edited(lambda tasks: [{TYPE: 77, 99: b"new"}] + tasks)
        # Without omc's notes the file is another compiler's.
        self.write(path, (self.folder / path).read_bytes().replace(b"_omc_", b"_abc_"))
        text = self.omc("dump", path).stdout
        self.assertIn("UNKNOWN_77", text)
        self.assertIn("field 99 of TaskDef, 1 time", text)
        self.omc("diff", path, self.write("dump.json", self.omc("dump", path, "--format=json").stdout))

    def test_an_unknown_partition_is_listed_and_passed_over(self):
        model = chain()
        model.extra = {77: b"later"}
        text = self.omc("dump", self.write("atc.om", model.finish(["n3"]))).stdout
        self.assertRegex(text, r"(?s)UNKNOWN_77 +5 B\n +TASK_INFO.*KERNEL +n3.*END_GRAPH")

    def test_cache_tasks_and_kernel_ex_show_their_tensors(self):
        model = chain()
        model.tasks[1] = {2: KERNEL_EX, 21: {4: model.ops["n1"][21]}}
        model.cache(INVALIDATE, 1, BASE + model.BLOCK + 64, 100)
        path = self.write("atc.om", model.finish(["n3"]))
        self.assertRegex(self.omc("dump", path).stdout, r"CMO +invalidate memory bytes \[4672, 4772\) of n1:0\n")
        document = json.loads(self.omc("dump", path, "--format=json").stdout)
        self.assert_matches_schema(document, "tasks.schema.json")
        self.assertEqual([arg["tensor"] for arg in document["tasks"][1]["args"]], ["n0:0", "n1:0"])
        self.assertEqual(document["tasks"][4]["range"],
                         {"kind": "memory", "tensor": "n1:0", "size": 100, "view_offset": 64, "offset": 4672})

    def test_names_stay_text_on_a_terminal(self):
        self.compile(FORK | {"nodes": [dict(FORK["nodes"][0], name="EVIL", op="EVIL")] + FORK["nodes"][1:]})
        path = self.write("evil.om", with_tasks((self.folder / "model.om").read_bytes(), without_event(0))
                          .replace(b"EVIL", b"\x1b[2J"))
        for words, status in ((["dump", path, "--args"], 0), (["verify", path], 1), (["diff", "model.om", path], 1)):
            text = self.omc(*words, status=status).stdout
            self.assertIn("\\x1b[2J", text)
            self.assertNotIn("\x1b", text)

    def test_damaged_files_never_crash(self):
        self.compile(graph([node("a", ["x"], super_kernel="s", tiling="01"), node("b", ["a"], super_kernel="s"),
                            node("c", ["a"], stream="side"), node("d", ["b", "c"], workspaces=[64])]))
        clean, rng = (self.folder / "model.om").read_bytes(), random.Random(1)
        for trial in range(120):
            data = bytearray(clean)
            data[rng.randrange(256, len(data)) if trial % 2 else -rng.randrange(1, 400)] = rng.randrange(16)
            path = self.write("damaged.om", bytes(data))
            words = (["dump", "--args"], ["verify"], ["diff", self.folder / "model.om"])[trial % 3]
            done = subprocess.run([OMC, *words, path], capture_output=True, timeout=60)
            self.assertIn(done.returncode, (0, 1, 2, 3), (trial, done.stderr))
