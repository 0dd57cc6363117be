"""What verify, the reports, dump, explain, diff and view make of gears and branches."""

import json
import random

from selenium.webdriver.support.ui import Select

from atc_gears import GOTO, STREAM_ACTIVE, Geared
from browser import BrowserTest
from harness import OmcTest, graph, node, tensor
from task_edits import RECORD, TYPE, WAIT, with_tasks

KERNEL, COPY = 0, 13
FLAGS = ["--launch_us=2", "--event_us=1"]


def fork(name, source, rows, cost):
    """Two nodes on two streams, and `name`, which reads both."""
    return [node(f"{name}_left", [source], (rows, 16), cost_us=cost),
            node(f"{name}_right", [source], (rows, 16), stream="side"),
            node(name, [f"{name}_left", f"{name}_right"], (rows, 16))]


def ifs(costs, rows=16):
    """If nodes in a row. `costs` has a pair for each: the time of a node in its first branch, and in its second."""
    nodes = []
    for at, pair in enumerate(costs):
        branches = [{"nodes": fork(f"{kind}{at}", f"if{at - 1}" if at else "x", rows, cost), "outputs": [f"{kind}{at}"]}
                    for kind, cost in zip(("yes", "no"), pair)]
        nodes.append({"name": f"if{at}", "op": "If", "inputs": ["c"], "outputs": [tensor(f"if{at}", (rows, 16))],
                      "branches": branches})
    return nodes


def branching(costs):
    return graph(ifs(costs), inputs=[tensor("x"), tensor("c", [], "bool")])


def geared(batches, nodes=lambda rows: fork("y", "x", rows, 100 * rows)):
    gears = [{"dims": [rows], "nodes": nodes(rows)} for rows in batches]
    for gear in gears:
        gear["outputs"] = [gear["nodes"][-1]["name"]]
    return {"omc_graph": 1, "name": "test", "inputs": [tensor("x", (-1, 16)), tensor("c", [1], "bool")],
            "dynamic": "batch_size", "gears": gears, "outputs": ["y"]}


class PathsTest(OmcTest):
    def json(self, command, *words, status=0, schema=None):
        document = json.loads(self.omc(command, *words, "--format=json", status=status).stdout)
        self.assert_matches_schema(document, f"{schema or command}.schema.json")
        return document

    def without(self, *positions):
        data = (self.folder / "model.om").read_bytes()
        edited = with_tasks(data, lambda tasks: [task for at, task in enumerate(tasks) if at not in positions])
        return self.write("edited.om", edited)


class Verify(PathsTest):
    def test_a_lost_task_in_any_branch_of_any_gear_is_caught(self):
        self.compile(geared([1, 3], lambda rows: ifs([(10, 30), (30, 10)], rows)))
        self.assertIn("in each of 2 gears and every branch of 4 run-time conditions",
                      self.omc("verify", "model.om").stdout)
        tasks = []
        with_tasks((self.folder / "model.om").read_bytes(), lambda found: tasks.extend(found) or found)
        rng = random.Random(0)
        for kind in (KERNEL, COPY, RECORD, WAIT, STREAM_ACTIVE, GOTO):
            for position in rng.sample([at for at, task in enumerate(tasks) if task.get(TYPE, KERNEL) == kind], 4):
                with self.subTest(kind=kind, task=position):
                    self.omc("verify", self.without(position), status=1)

    def test_a_finding_names_its_gear_and_the_tasks_of_the_file(self):
        self.compile(geared([1, 3]))
        tasks = self.read_json("model/tasks.json")["tasks"]
        pair = [max(at for at, task in enumerate(tasks) if task["type"] == kind)
                for kind in ("EVENT_RECORD", "EVENT_WAIT")]
        findings = self.json("verify", self.without(*pair), status=1)["findings"]
        self.assertEqual({finding["path"] for finding in findings}, {"gear 1 (batch 3)"})
        lost = next(finding for finding in findings if finding["check"] == "dependency")
        self.assertEqual([task["op"] for task in lost["tasks"]], ["gear1/y_right", "gear1/y"])
        self.assertIn(f"gear 1 (batch 3): 'gear1/y' (task {lost['tasks'][1]['index']}, stream 0)", lost["message"])

    def test_forty_ifs_in_a_row_are_proven_and_timed_by_their_slowest_branches(self):
        costs = [(100, 200), (200, 100)] * 20
        self.compile(branching([(200, 200)] * 40), *FLAGS)
        slowest = self.read_json("model/summary.json")["modelled_us"]
        self.compile(branching(costs), *FLAGS)
        summary = self.read_json("model/summary.json")
        self.assertEqual([path["modelled_us"] for path in summary["paths"]], [slowest - 2000, slowest - 2000, slowest])
        self.assertEqual(summary["paths"][2]["branches"][:2], ["if0/else", "if1/then"])
        self.omc("verify", "model.om", f"--max_us={slowest}")
        self.assertIn("the modelled time of branches 'if0/else', 'if1/then'",
                      self.omc("verify", "model.om", f"--max_us={slowest - 1}", status=1).stdout)


class Subgraphs(PathsTest):
    def test_each_gear_is_proven_and_shown(self):
        self.write("atc.om", Geared([1, 4, 2]).file())
        self.assertIn("in each of 3 gears", self.omc("verify", "atc.om").stdout)
        path = self.json("dump", "atc.om", schema="tasks")["paths"][2]
        self.assertEqual([task["op"] for task in path["tasks"] if "op" in task], ["index", "switch", "p2", "q2", "y2"])
        self.assertEqual([path["inputs"][0]["type"], path["outputs"][0]["type"]], ["uint8[2, 1024]"] * 2)
        self.assertIn("subgraphs", self.omc("compile", "atc.om", "--output=again", status=2).stderr)

    def test_faults(self):
        def no_event(model):
            model.tasks = [task for task in model.tasks if task.get(26, {}).get(1, -1) not in
                           (model.ops["Send_1"][21], model.ops["Recv_1"][21])]

        def other_table(model):
            model.batches = (4, 1)

        def wrong_length(model):
            next(task for task in model.tasks if 39 in task)[39][2] = 3

        for plant, expected in ((no_event, "dependency: gear 1 (batch 4): 'y1'"),
                                (other_table, "gear 1 (batch 4): the caller is told that output 0 is uint8[4, 1024]"),
                                (wrong_length, "its label_max is 3, but its op lists 2 labels"),
                                (lambda model: model.ops["p1"].update({21: 3}), "has the id 3 of another op")):
            model = Geared()
            plant(model)
            self.assertIn(expected, self.omc("verify", self.write("atc.om", model.file()), status=1).stdout)

    def test_a_while_is_not_judged(self):
        model = Geared()
        model.ops["case"][2] = "While"
        self.assertIn("runs subgraphs as a While",
                      self.omc("verify", self.write("atc.om", model.file()), status=3).stdout)
        self.assertIn("not followed control flow", self.omc("dump", "atc.om").stdout)


class Reports(PathsTest):
    def setUp(self):
        super().setUp()
        self.summary = self.compile(geared([1, 3]), *FLAGS).stdout

    def test_the_summary_and_the_reports_have_each_gear(self):
        reports = {name: self.read_json(f"model/{name}.json") for name in ("summary", "tasks", "memory")}
        for name, report in reports.items():
            self.assert_matches_schema(report, f"{name}.schema.json")
            self.assertEqual([(path["gear"], path["gear_values"]) for path in report["paths"]], [(0, [1]), (1, [3])])
        small, large = (path["modelled_us"] for path in reports["summary"]["paths"])
        self.assertEqual((round(large - small, 3), reports["summary"]["modelled_us"]), (200, large))
        self.assertIn(f"gear 0 (batch 1): {small:.1f} us, 4 launches", self.summary)
        self.assertEqual(reports["tasks"]["paths"][0]["outputs"][0]["type"], "float16[1, 16]")
        self.assertEqual(self.read_json("model/path_1/deps.json"), self.read_json("model/deps.json"))

    def test_dump_and_explain_show_each_gear_or_one(self):
        for command in ("dump", "explain"):
            self.assertRegex(self.omc(command, "model.om").stdout,
                             r"(?s)== gear 0 \(batch 1\).*gear0/y.*== gear 1.*gear1/y")
            for flag in ("--gear=1", "--op=gear1/y"):
                self.assertNotIn("gear0/y", self.omc(command, "model.om", flag).stdout)
            self.assertIn("there is no gear 2; the model has gear 0 (batch 1), gear 1 (batch 3)",
                          self.omc(command, "model.om", "--gear=2", status=2).stderr)
        tasks = self.read_json("model/tasks.json")["tasks"]
        step = self.json("explain", "model.om")["paths"][1]["critical_path"][-1]
        self.assertEqual((step["name"], tasks[step["task"]]["op"]), ("gear1/y", "gear1/y"))

    def test_dump_says_what_each_steering_task_does(self):
        self.compile(graph(ifs([(10, 10)]), inputs=[tensor("x"), tensor("c", [], "bool")]))
        clear, copy = (task["args"][0] for task in self.read_json("model/tasks.json")["tasks"][:2])
        self.assertEqual((clear, copy["tensor"]), ({"kind": "constant", "offset": 0}, "c"))
        self.compile(geared([1, 3], lambda rows: [node(name, ["x"], stream=name) for name in "ab"] + [node("y", "ab")]))
        tasks = self.read_json("model/tasks.json")["tasks"]
        self.assertEqual([task["started_streams"] for task in tasks if "started_streams" in task], [[1], [2], [3], [4]])
        self.assertRegex(self.omc("dump", "model.om").stdout, r"gear0_start, starts stream 1\n.*starts stream 2\n")

    def test_diff_pairs_gears_by_their_values(self):
        self.omc("diff", "model/tasks.json", "model.om")
        edited = geared([2, 1, 3])
        edited["gears"][2]["nodes"][0]["block_dim"] = 7
        self.compile(edited, *FLAGS, name="new")
        found = self.json("diff", "model/tasks.json", "new.om", status=1)["differences"]
        lines = [(line["change"], line["text"]) for line in found]
        self.assertEqual([line for line in lines if line[0] != "count"],
                         [("added", "gear 0 (batch 2)"),
                          ("changed", "gear 2 (batch 3): 'gear2/y_left': block_dim 1 -> 7")])

    def test_diff_takes_a_dump_that_has_no_paths(self):
        old = self.read_json("model/tasks.json")
        del old["paths"]
        self.omc("diff", self.write("old.json", old), "model.om")

    def test_diff_holds_one_gear_against_a_model_of_that_shape(self):
        self.compile(graph(fork("y", "x", 3, 300), inputs=[tensor("x", (3, 16))]), name="static")
        text = self.omc("diff", "static.om", "model.om", "--gear=1", status=1).stdout
        self.assertNotIn("changed", text)
        self.assertIn("changed", self.omc("diff", "static.om", "model.om", "--gear=0", status=1).stdout)


class Page(BrowserTest, PathsTest):
    def test_a_menu_has_each_gear_and_a_problem_leads_to_its_own(self):
        self.compile(geared([1, 3]))
        tasks = self.read_json("model/tasks.json")["tasks"]
        self.open(self.without(max(at for at, task in enumerate(tasks) if task["type"] == "EVENT_WAIT")))
        menu = Select(self.find("#models"))
        self.assertEqual([option.text.split(":")[0] for option in menu.options],
                         ["gear 0 (batch 1)", "gear 1 (batch 3)"])
        self.follow("gear1/y_right")
        self.assertEqual(menu.first_selected_option, menu.options[1])
        number = next(at for at, task in enumerate(tasks) if task.get("op") == "gear1/y_right")
        self.assertTrue(self.panel()["Place"].startswith(f"task {number} on"))
