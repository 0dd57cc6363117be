"""omc diff, and the golden-file recipe that it serves."""

import copy
import itertools
import json
import random
import re
import struct
import subprocess

from atc_like import BASE, INVALIDATE, KERNEL_EX, PREFETCH, TASK_INFO, Parsed, chain, container, encode
from harness import OMC, OmcTest, graph, node, tensor


def layered(count, rng):
    nodes = []
    for at in range(count):
        sources = [earlier["name"] for earlier in nodes[-12:]] or ["x"]
        nodes.append(node(f"n{at}", rng.sample(sources, min(2, len(sources))), cost_us=rng.randrange(5, 60)))
    return nodes


def orderings(tasks):
    """Every pair of ops of which the first always ends before the second starts."""
    seen, sent, pairs = {}, {}, set()
    for task in tasks:
        own = seen.setdefault(task["stream"], set())
        if task["type"] == "EVENT_RECORD":
            sent[task["event"]] = set(own)
        elif task["type"] == "EVENT_WAIT":
            own |= sent[task["event"]]
        else:
            pairs |= {(earlier, task.get("op", "END_GRAPH")) for earlier in own}
            own.add(task.get("op", "END_GRAPH"))
    return pairs


class DiffTest(OmcTest):
    def differences(self, old, new, *flags, status=1):
        document = json.loads(self.omc("diff", old, new, "--format=json", *flags, status=status).stdout)
        self.assert_matches_schema(document, "diff.schema.json")
        return [(entry["change"], entry["text"]) for entry in document["differences"]]


class Diff(DiffTest):
    def test_renumbered_streams_and_events_are_no_difference(self):
        self.compile(graph(layered(60, random.Random(1))))
        tasks = self.read_json("model/tasks.json")
        self.assertGreater(tasks["stream_num"], 2)
        for stream in tasks["streams"]:
            stream["id"] = (stream["id"] + 1) % tasks["stream_num"]
        for task in tasks["tasks"]:
            task["stream"] = (task["stream"] + 1) % tasks["stream_num"]
            if "event" in task:
                task["event"] = tasks["event_num"] - 1 - task["event"]
        tasks["tasks"].sort(key=lambda task: task["stream"])
        self.assertEqual(self.differences("model.om", self.write("new.json", tasks), "--addresses", status=0), [])

    def test_a_dump_as_an_editor_saves_it_is_no_difference(self):
        self.compile(graph([node("名前 é", ["x"])]))
        text = json.dumps(self.read_json("model/tasks.json") | {"later": 1}, sort_keys=True, indent=1)
        self.omc("diff", self.write("golden file", "\ufeff" + text.replace("\n", "\r\n")), "model.om")

    def test_a_name_that_is_not_utf8_matches_its_dump(self):
        self.compile(graph([node("QQQQ", ["x"])]))
        path = self.write("latin.om", (self.folder / "model.om").read_bytes().replace(b"QQQQ", b"caf\xe9"))
        self.omc("diff", path, self.write("latin.json", self.omc("dump", path, "--format=json").stdout))

    def test_where_a_stream_is_split_is_no_move(self):
        chain = graph([node(f"n{at}", [f"n{at - 1}" if at else "x"]) for at in range(100)])
        self.compile(chain, "--max_tasks_per_stream=60", name="old")
        self.compile(chain, "--max_tasks_per_stream=80", name="new")
        self.assertNotEqual(self.read_json("old/tasks.json"), self.read_json("new/tasks.json"))
        self.omc("diff", "old.om", "new/tasks.json")

    def test_addresses_count_only_on_request(self):
        self.compile(graph([node("a", ["x"]), node("b", ["a"])]))
        tasks = self.read_json("model/tasks.json")
        tasks["tasks"][0]["args"][1]["offset"] = 4096
        self.differences("model.om", self.write("new.json", tasks), status=0)
        self.assertEqual(self.differences("model.om", "new.json", "--addresses"),
                         [("changed", "'a': arg 1 output 'a' at 0 -> output 'a' at 4096")])

    def test_tiling_values_and_binaries_count_inside_a_super_kernel_too(self):
        self.write("one.o", b"\x7fELF one")
        self.write("two.o", b"\x7fELF two")
        old = graph([node("a", ["x"], kernel="k", tiling="00", args="{i0*}{o0*}{t}{#1}"),
                     node("m", ["a"], super_kernel="s", tiling="00", args="{i0*}{o0*}{t}{#1}")],
                    kernels={"k": {"binary": "one.o"}})
        self.compile(old, name="old")
        for pattern, holder, fields in (
                (r"'a': tiling \w{12} -> \w{12}$", lambda new: new["nodes"][0], {"tiling": "01"}),
                (r"'a': arg 3 value 1 -> value 2$", lambda new: new["nodes"][0], {"args": "{i0*}{o0*}{t}{#2}"}),
                (r"'a': binary \w{12} -> \w{12}$", lambda new: new["kernels"]["k"], {"binary": "two.o"}),
                (r"member 'm' tiling ", lambda new: new["nodes"][1], {"tiling": "01"}),
                (r"of 'm' value 1 -> value 2", lambda new: new["nodes"][1], {"args": "{i0*}{o0*}{t}{#2}"})):
            holder(new := copy.deepcopy(old)).update(fields)
            self.compile(new, name="new")
            (change, text), = self.differences("old/tasks.json", "new.om")
            self.assertEqual(change, "changed")
            self.assertRegex(text, pattern)

    def test_a_node_before_a_super_kernel_does_not_change_it(self):
        fused = [node("a", ["x"], super_kernel="s"), node("b", ["a"], super_kernel="s")]
        self.compile(graph(fused), "--parallel_streams=1", name="old")
        self.compile(graph([node("first", ["x"])] + fused), "--parallel_streams=1", name="new")
        self.assertEqual([change for change, _ in self.differences("old.om", "new.om") if change != "count"], ["added"])

    def test_orderings_are_exactly_the_direct_ones_that_differ(self):
        for seed in range(4):
            nodes = layered(25, random.Random(seed))
            self.compile(graph(nodes), "--parallel_streams=2", name="old")
            self.compile(graph(nodes + [node("extra", ["n3"])], ["n24"]), "--parallel_streams=4", name="new")
            old, new = ({pair for pair in orderings(self.read_json(f"{name}/tasks.json")["tasks"])
                         if "extra" not in pair} for name in ("old", "new"))
            found = self.differences("old.om", "new.om")
            for change, pairs, other in (("lost order", old, new), ("new order", new, old)):
                names = set(itertools.chain(*pairs))
                direct = {(a, b) for a, b in pairs if not any((a, c) in pairs and (c, b) in pairs for c in names)}
                self.assertEqual({tuple(text.replace("'", "").split(" before ")) for kind, text in found
                                  if kind == change}, direct - other)
            self.assertIn("lost order", dict(found))

    def test_one_more_node_in_a_thousand_is_a_few_lines_with_keep_schedule(self):
        nodes = layered(1000, random.Random(5))
        self.compile(graph(nodes), name="old")
        nodes[500]["inputs"][0], source = "extra", nodes[500]["inputs"][0]
        nodes.insert(500, node("extra", [source]))
        self.compile(graph(nodes), "--keep_schedule=old/tasks.json", name="new")
        lines = self.omc("diff", "old/tasks.json", "new.om", "--all", status=1).stdout.splitlines()
        self.assertLessEqual(len(lines), 10, lines)
        self.assertEqual([line for line in lines if line.startswith("moved")], [])
        self.assertEqual(sum(bool(re.match("added +'extra'", line)) for line in lines), 1)

    def test_a_move_between_renumbered_streams_names_them_by_their_tasks(self):
        self.compile(graph([node(name, ["x"], stream=name[0]) for name in ("a1", "a2", "a3", "b1", "b2")]))
        tasks = self.read_json("model/tasks.json")
        tasks["tasks"] = [task for task in tasks["tasks"] if "op" in task]
        for name, streams in (("old", (0, 0, 0, 1, 1)), ("moved", (0, 0, 1, 1, 1)), ("renumbered", (1, 1, 0, 0, 0))):
            for task, stream in zip(sorted(tasks["tasks"], key=lambda task: task["op"]), streams):
                task["stream"] = stream
            self.write(f"{name}.json", tasks)
        self.assertIn(("moved", "'a3': stream 0 -> 1"), self.differences("old.json", "moved.json"))
        self.assertRegex(dict(self.differences("old.json", "renumbered.json"))["moved"],
                         "^'a3': from the stream of 'a.' to the stream of 'b.'$")

    def test_long_lists_are_cut_unless_all_are_wanted(self):
        for name, prefix in (("old", "a"), ("new", "b")):
            self.compile(graph([node(f"{prefix}{at}", ["x"], op=prefix) for at in range(25)]), name=name)
        self.assertIn("removed     and 5 more", self.omc("diff", "old.om", "new.om", status=1).stdout)
        self.assertEqual(self.omc("diff", "old.om", "new.om", "--all", status=1).stdout.count("removed"), 25)

    def test_bad_dumps_are_refused_with_their_place(self):
        self.compile(graph([node("a", ["x"])]))
        for expected, edit in (("only version", lambda tasks: tasks.update(omc_tasks=2)),
                               ("a task type", lambda tasks: tasks["tasks"][0].update(type="KERNAL")),
                               ("under `streams`", lambda tasks: tasks["tasks"][0].update(stream=4)),
                               ("lower than its own", lambda tasks: tasks["streams"][0].update(continues=0)),
                               ("listed twice", lambda tasks: tasks["streams"].append({"id": 0}))):
            edit(tasks := self.read_json("model/tasks.json"))
            message = self.omc("diff", self.write("bad.json", tasks), "model.om", status=2).stderr
            self.assertRegex(message, rf"bad\.json:1:\d+.*{expected}")


def viewed():
    return graph([node("a", ["x"], attrs={"axis": 0}, workspaces=[64]), node("twin", ["x"]),
                  node("v", ["a"], (4, 16), view=True), node("b", ["v", "a", "twin"]),
                  node("m", ["b"], attrs={"axis": 0}, super_kernel="s")])


class Contents(DiffTest):
    def assert_changes(self, old, new, pattern, *flags):
        """Whether the old side is the file or its dump."""
        dump = self.write("dump.json", self.omc("dump", old, "--format=json").stdout)
        self.assert_matches_schema(self.read_json("dump.json"), "tasks.schema.json")
        self.omc("diff", dump, old, "--addresses")
        found = self.differences(dump, new, *flags)
        self.assertEqual(found, self.differences(old, new, *flags))
        self.assertRegex("\n".join(text for change, text in found if change == "changed"), pattern)

    def test_types_views_workspaces_and_attributes_count(self):
        self.compile(viewed(), name="old")
        for at, fields, pattern in (
                (0, {"outputs": [tensor("a", dtype="int16")]}, r"output 'a' type 'float16\[16, 16\]' -> 'int16"),
                (0, {"outputs": [tensor("a", (8, 32))]}, r"input 'a' type .* -> 'float16\[8, 32\]'"),
                (0, {"workspaces": [128]}, r"^'a': arg 2 workspace 'a:ws0' size 64 -> 128$"),
                (0, {"attrs": {"axis": 1}}, r"^'a': attrs \w{12} -> \w{12}$"),
                (0, {"attrs": {}}, r"^'a': attrs \w{12} -> none$"),
                (2, {"view_offset": 128}, r"^'b': arg 0 input 'v' view_offset 0 -> 128$"),
                (2, {"inputs": ["twin"]}, r"^'b': arg 0 input 'v' view_of 'a' -> 'twin'$"),
                (4, {"attrs": {"axis": 1}}, r"member 'm' attrs ")):
            with self.subTest(fields):
                (new := viewed())["nodes"][at].update(fields)
                self.compile(new, name="new")
                self.assert_changes("old.om", "new.om", pattern)

    def test_symbols_output_slices_aliases_and_unnamed_tensors_count(self):
        self.write("k.o", b"bytes")
        old = graph([node("a", ["x"], kernel="k", args="{i0*}{o0*}", workspaces=[64]),
                     node("y", ["a"], (4, 16), view=True)], kernels={"k": {"binary": "k.o", "symbol": "relu"}})
        self.compile(old, name="old")
        self.assertIn(" kernel=k symbol=relu ", self.omc("dump", "old.om").stdout)
        for holder, fields, line in (
                (lambda new: new["kernels"]["k"], {"symbol": "gelu"}, "'a': symbol 'relu' -> 'gelu'"),
                (lambda new: new["nodes"][1], {"view_offset": 128}, "output 0 'y' view_offset 0 -> 128"),
                (lambda new: new["nodes"][0], {"alias": [[0, 0]]}, "'a': arg 1 output 'a' alias_of none -> 'x'"),
                (lambda new: new["nodes"][0], {"workspaces": [96]}, "'a': port workspace 'a:ws0' size 64 -> 96")):
            holder(new := copy.deepcopy(old)).update(fields)
            self.compile(new, name="new")
            self.assert_matches_schema(self.read_json("new/tasks.json"), "tasks.schema.json")
            self.omc("diff", "new/tasks.json", "new.om", "--addresses")
            self.assertIn(line, [text for _, text in self.differences("old/tasks.json", "new.om")])

    def test_another_plan_changes_no_task(self):
        self.compile(viewed(), "--parallel_streams=1", name="old")
        self.compile(self.folder / "old.om", "--parallel_streams=4", name="new")
        self.assertEqual(self.contents_that_differ("old.om", "new.om"), [])

    def contents_that_differ(self, old, new):
        found = json.loads(subprocess.run([OMC, "diff", old, new, "--format=json"], cwd=self.folder,
                                          capture_output=True).stdout)["differences"]
        return [entry for entry in found if entry["change"] in ("interface", "changed", "added", "removed")]

    def test_an_older_dump_is_compared_in_what_it_holds(self):
        self.compile(viewed())
        tasks = self.read_json("model/tasks.json")
        del tasks["revision"]
        for task in tasks["tasks"]:
            for holder in [task] + task.get("args", []) + task.get("members", []):
                for key in ["attrs", "size", "view_of"] + ["type"] * ("kind" in holder):
                    holder.pop(key, None)
        self.assertRegex(self.omc("diff", self.write("old.json", tasks), "model.om").stderr, "old.json.*not compared")
        tasks["tasks"][0]["block_dim"] += 1
        self.omc("diff", self.write("old.json", tasks), "model.om", status=1)

    def atc_file(self, name, info="Normal", action=INVALIDATE, block=5, skip=0, axis=0):
        model = chain(8, attrs={"axis": axis, "_session_graph_id": name})
        model.tasks[2] = {2: KERNEL_EX, 21: {4: model.ops["n2"][21], 14: info}}
        model.cache(action, 1, BASE + block * model.BLOCK + skip, 64)
        model.barrier(1)
        model.attrs["attr_model_out_nodes_name"] = ["y:0:scores"]
        model.ops["x"][34][0][1] = "x_out"
        return self.write(name, model.finish(["n7"]))

    def test_a_re_plan_has_the_same_interface_and_tasks(self):
        self.compile(self.atc_file("atc.om"))
        self.assertLess(self.read_json("model/tasks.json")["memory_size"], chain(8).memory)
        self.assertEqual(self.contents_that_differ("atc.om", "model.om"), [])
        self.assertRegex(self.omc("dump", "model.om").stdout, r"inputs\n  x  .*\n\noutputs\n  y:0:scores  ")

    def test_the_contents_of_atc_tasks_count(self):
        old = self.atc_file("old.om")
        self.omc("diff", old, self.atc_file("new.om"), "--addresses")
        for options, pattern in (({"info": "Random"}, r"^'n2': payload \w{12} -> \w{12}$"),
                                 ({"axis": 1}, r"^'n1': attrs \w{12} -> \w{12}$"),
                                 ({"action": PREFETCH}, "^CMO before 'y': action 'invalidate' -> 'prefetch'$"),
                                 ({"block": 6}, "^CMO before 'y': range memory 'n5:0' -> memory 'n6:0'$"),
                                 ({"skip": 32}, "^CMO before 'y': range memory 'n5:0' view_offset 0 -> 32$")):
            with self.subTest(options):
                self.assert_changes(old, self.atc_file("new.om", **options), pattern)

    def test_the_arguments_of_a_file_older_than_atc_count(self):
        for name in ("old", "new"):
            parts = Parsed(chain().finish(["n3"])).partitions
            parts[TASK_INFO] = encode({10: [{20: {1: {2: 51}, 11: 1, 13: name}}]})
            self.write(name + ".om", container(parts))
        self.assert_changes("old.om", "new.om", r"payload \w{12} -> \w{12}$")

    def test_every_section_of_a_foreign_kirin_file_counts(self):
        self.compile(graph([node("a", ["x"])]), "--soc_version=KirinX90")
        data = (self.folder / "model.omc").read_bytes().replace(b"_omc_", b"_abc_")
        platform = struct.pack("<II", 0x5B5B5B5B, 0)
        self.assert_changes(self.write("old.om", data), self.write("new.om", data.replace(platform, b"[[[[else")),
                            r"^task_info \w{12} -> \w{12}$")
