"""What lets a build fail: verify's budgets, --warnings_as_errors, and compile's result as JSON."""

import json

from harness import OmcTest, graph, node

FORK = graph([node("a", ["x"]), node("b", ["x"]), node("y", ["a", "b"])])
WARNED = graph([node("a", ["x"])], super_kernels={"unused": {}})


class Budgets(OmcTest):
    def test_each_budget_is_met_exactly_and_missed_by_one(self):
        self.compile(FORK)
        summary = self.read_json("model/summary.json")
        for flag, key in (("max_us", "modelled_us"), ("max_streams", "stream_num"), ("max_events", "event_num"),
                          ("max_memory", "memory_size")):
            self.omc("verify", "model.om", f"--{flag}={summary[key]}")
            verdict = json.loads(self.omc("verify", "model.om", f"--{flag}={summary[key] - 1}", "--format=json",
                                          status=1).stdout)
            self.assert_matches_schema(verdict, "verify.schema.json")
            self.assertEqual([finding["check"] for finding in verdict["findings"]], ["budget"])
            self.assertIn(flag, verdict["findings"][0]["message"])

    def test_sizes_take_units(self):
        self.compile(graph([node("big", ["x"], (65536, 65536))]))
        for text, size in (("4096", 4096), ("12B", 12), ("2GiB", 2 << 30), ("1.5 mib", 3 << 19),
                           ("4.1GB", 4_100_000_000), ("3kB", 3000), ("0.001TiB", 2 ** 40 // 1000)):
            done = self.omc("verify", "model.om", "--max_memory", text, status=1)
            self.assertIn(f"--max_memory is {size} ", done.stdout)
        for text in ("2G", "GiB", "1.5", "-1KiB", "1,5GiB", "1e3MB", "99999999TiB"):
            self.assertIn("expected a size", self.omc("verify", "model.om", f"--max_memory={text}", status=2).stderr)
        self.assertIn("--max_memory is 1024", self.refusal(FORK, "--max_memory=1KiB"))

    def test_a_warning_can_refuse_a_command_before_it_writes(self):
        self.assertRegex(self.refusal(WARNED, "--warnings_as_errors"), "(?s)unused.*1 warning, and --warnings")
        self.compile(FORK, "--warnings_as_errors")
        tasks = dict(self.read_json("model/tasks.json"), revision=2)
        self.omc("diff", self.write("old.json", tasks), "model.om")
        self.omc("diff", "old.json", "model.om", "--warnings_as_errors", status=2)

    def test_compile_prints_its_summary_and_warnings_as_json(self):
        result = json.loads(self.compile(WARNED, "--format=json").stdout)
        self.assert_matches_schema(result, "compile.schema.json")
        self.assertLessEqual(self.read_json("model/summary.json").items(), result.items())
        self.assertRegex(*result["warnings"], "unused")

    def test_compile_prints_its_errors_as_json(self):
        for description, flags, error, warnings in (
                (graph([node("a", ["nowhere"])]), ["--format=json"], "nowhere", 0),
                (FORK, ["--efort=fast", "--format", "json"], "unknown flag", 0),
                (WARNED, ["--format=json", "--warnings_as_errors"], "1 warning", 1)):
            result = json.loads(self.compile(description, *flags, status=2).stdout)
            self.assert_matches_schema(result, "compile.schema.json")
            self.assertIn(error, result["errors"][0])
            self.assertEqual(len(result["warnings"]), warnings)
