"""--annotations, and GE's own attributes for the same requests."""

import json

from atc_like import chain
from driving import SANDWICH, DrivingTest
from exporting import ExportTest
from harness import TESTDATA, graph, node, tensor
from onnx_models import OnnxTest, model, op
from task_list import TaskListTest
from test_branches import NESTED


def layers():
    """Two layers as TorchScript's exporter names them."""
    nodes = [op("Relu", "x", "a", name="/layers.0/act/Relu"), op("Identity", "a", "b", name="/layers.0/Identity"),
             op("MatMul", "b b", "c", name="/layers.0/mlp/MatMul"), op("Relu", "c", "d", name="/layers.1/act/Relu"),
             op("MatMul", "d d", "e", name="/layers.1/mlp/MatMul"), op("Exp", "e", "y", name="head")]
    return model(nodes, {"x": [256, 256]})


def column(exported, key):
    return [entry.get(key) for entry in exported["nodes"]]


class Annotated:
    def rules(self, *rules, **fields):
        """The flag for a file that fits the schema."""
        document = {"omc_annotations": 1, "rules": list(rules), **fields}
        self.assert_matches_schema(document, "annotations.schema.json")
        return self.raw_rules(*rules, **fields)

    def raw_rules(self, *rules, **fields):
        """Rule N stands on line N + 2."""
        lines = ",\n".join(map(json.dumps, rules))
        rest = "".join(f',\n"{key}": {json.dumps(value)}' for key, value in fields.items())
        self.write("rules.json", f'{{"omc_annotations": 1, "rules": [\n{lines}]{rest}}}')
        return "--annotations=rules.json"


class Rules(Annotated, OnnxTest):
    def test_captured_groups_name_a_scope_for_each_layer(self):
        flag = self.rules({"match": r"layers\.(\d+)", "super_kernel": r"layer\1"},
                          super_kernels={r"layer\1": {"options": "early-start=0"}, "layer1": {"path": "aclgraph"}})
        exported = self.imported(layers(), flag)
        self.assertEqual(self.messages, "")
        self.assertEqual(column(exported, "super_kernel"), ["layer0", None, "layer0", "layer1", "layer1", None])
        self.assertEqual(exported["super_kernels"], {"layer0": {"options": "early-start=0", "path": "ge"},
                                                     "layer1": {"options": "", "path": "aclgraph"}})
        self.compile("model.onnx", flag, "--depfile=model.d")
        fused = self.read_json("model/super_kernels.json")["super_kernels"]
        self.assertEqual([len(entry["members"]) for entry in fused], [2, 2])
        self.assertIn("rules.json", (self.folder / "model.d").read_text())
        self.compile("export/graph.json", name="again")
        self.assertEqual((self.folder / "again.om").read_bytes(), (self.folder / "model.om").read_bytes())

    def test_the_name_is_searched_before_the_module_path(self):
        nodes = [node("a7", ["x"], module_path="block.3"), node("b", ["a7"], module_path="block.4"), node("c", ["b"])]
        exported = self.export(graph(nodes), self.rules({"match": r"\d", "stream": r"s\0\\"}))
        self.assertEqual(column(exported, "stream"), ["s7\\", "s4\\", None])

    def test_later_rules_win_key_by_key_and_can_remove(self):
        nodes = [node("a", ["x"], stream="own", in_place=[[0, 0]]), node("b", ["a"], op="B"), node("c", ["b"], op="C")]
        exported = self.export(graph(nodes), self.rules(
            {"stream": "all", "block_dim": 4, "fusable": False}, {"op": ["B", "C"], "stream": "late"},
            {"op": "C", "match": "c|a", "stream": None, "fusable": True}, {"match": "a", "in_place": []}))
        self.assertEqual([column(exported, key) for key in ("stream", "block_dim", "fusable", "in_place")],
                         [["all", "late", None], [4, 4, 4], [False, False, None], [None] * 3])

    def test_they_reach_every_gear_and_branch_and_warn_once(self):
        flag = self.rules({"match": "^relu$|/exp$", "stream": "side"}, {"match": "nowhere", "stream": "side"})
        exported = self.imported(NESTED, "--dims=n:-1", "--dynamic_batch_size=2,5", flag)
        self.assertEqual([json.dumps(gear).count('"stream": "side"') for gear in exported["gears"]], [2, 2])
        self.assertEqual(len(self.messages.splitlines()), 1, self.messages)

    def test_estimates_follow_the_rules(self):
        def head(**settings):
            return self.imported(layers(), self.rules({"match": "head", **settings}))["nodes"][-1]

        self.assertGreater(head(block_dim=1)["cost_us"], head(block_dim=8)["cost_us"])
        stated = head(cost_us=7, core="aicpu")
        self.assertEqual((stated["cost_us"], stated["core"], stated.get("cost_estimated")), (7, "aicpu", None))

    def test_a_kernel_library_keeps_a_stated_cost_and_group(self):
        self.write("k.o", b"\x7fELF")
        form = [{"dtype": "float32", "shape": [256, 256]}]
        self.write("library.json", {"omc_kernel_library": 1, "kernels": [
            {"op": "Exp", "inputs": form, "outputs": form, "binary": "k.o", "kernel": "k", "core": "aiv",
             "block_dim": 40, "soc_version": "Ascend910B1"}]})
        flag = self.rules({"op": "Exp", "cost_us": 7, "block_dim": 1, "collective": "tp"})
        head = self.imported(layers(), flag, "--kernel_library=library.json")["nodes"][-1]
        self.assertEqual([head[key] for key in ("kernel", "block_dim", "cost_us", "collective")], ["k", 40, 7, "tp"])

    def test_an_alias_updates_a_cache_where_it_lies(self):
        self.save(model([op("Add", "cache row", "new")], {"cache": [1024, 256], "row": [256]}))
        self.compile("model.onnx", self.rules({"op": "Add", "alias": [[0, 0]]}))
        self.assertLess(self.read_json("model/summary.json")["memory_size"], 1.01 * 2 ** 20)

    def test_what_has_no_effect_gets_one_warning(self):
        self.imported(layers(), self.rules(
            {"match": "no_such_layer", "stream": "s"}, {"op": "Matmul", "stream": "s"},
            {"op": "Identity", "stream": "s"}, {"match": r"layers.(\d)", "stream": "layer$1"},
            {"op": "Relu|Exp", "stream": "s"},
            super_kernels={"nowhere": {}}))
        expected = [r":5:\d+: '\$' is plain text", r":2:1: rule 0 matches nothing.*'no_such_layer'",
                    ":3:1: rule 1 matches nothing.*did you mean 'MatMul'", ":4:1: rule 2 .*such as views",
                    ":6:1: rule 4 .*or a list such as", r":7:\d+: no node is in the scope 'nowhere'"]
        self.assertEqual(len(self.messages.splitlines()), len(expected), self.messages)
        for line, pattern in zip(self.messages.splitlines(), expected):
            self.assertRegex(line, "rules.json" + pattern)


class BadRules(Annotated, ExportTest):
    MODEL = graph([node("a", ["x"]), node("b", ["a"])])

    def test_each_has_its_line(self):
        cases = [({"match": "(", "stream": "s"}, "no regular expression"),
                 ({"match": "(a)", "stream": r"\2"}, "group 2, but 'match' captures 1 group"),
                 ({"stream": r"a\b"}, "backslash"), ({"match": "a"}, "sets nothing"),
                 ({"steam": "s"}, "did you mean 'stream'"), ({"core": "gpu"}, "aic, aiv"),
                 ({"block_dim": 0}, "from 1 to"), ({"alias": [0, 0]}, "pairs"),
                 ({"op": [], "stream": "s"}, "at least one"),
                 ({"match": "(a)", "super_kernel": "layer\1"}, "control character"),
                 ({"match": "\ba", "stream": "s"}, "control character"),
                 ({"match": "*.proj", "stream": "s"}, r"write \.\* for any text"),
                 ({"match": "a(?!b)", "stream": "s"}, "in a later rule"),
                 ({"match": "a" * 4097, "stream": "s"}, "limit of 4096"),
                 ({"match": r"\pL{1000}", "stream": "s"}, "limit of 1.0 MiB"), ("text", "object")]
        self.assert_refused(self.MODEL, flags=[self.raw_rules(*(rule for rule, _ in cases),
                                                              super_kernels={"s": {"options": "early-start=9"}})])
        for at, (_, cause) in enumerate(cases):
            self.assertRegex(self.messages, rf"rules.json:{at + 2}:\d+: rule {at}: .*{cause}")
        self.assertRegex(self.messages, rf"rules.json:{len(cases) + 2}:\d+: .*early-start")

    def test_habits_that_json_does_not_allow_are_named(self):
        for rules, cause in (('[{"stream": "s"},\r\n]', "remove the comma"), ('[ // none\n]', "no comments"),
                             ("[{'stream': 's'}]", "double quotes"), ('[{"stream"\uff1a"s"}]', "full-width"),
                             ('[{"cost_us": NaN}]', "no such number"), (r'[{"match": "\d"}]', "write a backslash as")):
            self.write("rules.json", f'{{"omc_annotations": 1, "rules": {rules}}}')
            self.assert_refused(self.MODEL, "rules.json:", cause, flags=["--annotations=rules.json"])

    def test_a_pair_that_does_not_fit_names_the_rule_and_one_node(self):
        self.assert_refused(self.MODEL, "rules.json:3:1: rule 1: node 'a': 'alias': the pair [0, 4] is out of range",
                            flags=[self.rules({"stream": "s"}, {"alias": [[0, 4]]})])
        self.assertEqual(len(self.messages.splitlines()), 1, self.messages)

    def test_a_fault_of_the_model_is_not_blamed_on_a_rule(self):
        self.assert_refused(graph([node("a", ["x"], alias=[[3, 0]])]), "source.json:",
                            flags=[self.rules({"core": "aic"})])
        self.assertNotIn("rules.json", self.messages)

    def test_limits_and_other_files(self):
        self.assert_refused(self.MODEL, "1025 rules", flags=[self.raw_rules(*[{"stream": "s"}] * 1025)])
        long_names = graph([node(f"{at:04000}", ["x"]) for at in range(1100)])
        self.assert_refused(long_names, "limit of 4.0 GiB", flags=[self.raw_rules(*[{"stream": "s"}] * 1024)])
        self.assert_refused(graph([node("a" * 3000, ["x"])]), "rule 0", "longer than 4096",
                            flags=[self.rules({"match": ".*", "stream": r"\0\0"})])
        self.assert_refused(self.MODEL, '"omc_annotations": 1', flags=["--annotations=source.json"])
        self.assert_refused(self.MODEL, "absent.json", flags=["--annotations=absent.json"])


class OtherInputs(Annotated, TaskListTest):
    def labels(self):
        streams = self.read_json("model/tasks.json")["streams"]
        return {task["op"]: streams[task["stream"]].get("name") for task in self.work}

    def test_a_compiled_file_gives_what_its_description_gives(self):
        source = TESTDATA / "examples/inception.json"
        flag = f"--annotations={TESTDATA}/examples/inception_annotations.json"
        self.compile(source, name="plain")
        self.compile(source, flag, name="direct")
        self.compile("plain.om", flag)
        self.assertEqual((self.folder / "model.om").read_bytes(), (self.folder / "direct.om").read_bytes())

    def test_ops_of_atc_take_what_needs_no_new_kernel(self):
        self.write("atc.om", chain().finish(["n3"]))
        self.build("atc.om", self.rules({"match": "n[12]", "stream": "side", "cost_us": 500, "super_kernel": "s"}))
        self.assertEqual([name for name, label in self.labels().items() if label == "side"], ["n1", "n2"])
        self.assertGreater(self.summary["modelled_us"], 1000)
        self.assertIn("'super_kernel' is not set on 2 nodes ('n1', 'n2'), since each is another compiler's op",
                      self.warnings)

    def test_rules_reach_into_linked_models_but_spare_their_super_kernels(self):
        self.compile(graph([node("a", ["x"]), node("b", ["a"]), node("c", ["b"], super_kernel="old")]), name="part")
        whole = graph([{"name": "p", "model": "part.om", "inputs": ["x"], "outputs": [tensor("y")]}])
        self.build(whole, self.rules({"match": "p", "super_kernel": "new"}))
        members = [[member["name"] for member in task["members"]] for task in self.work]
        self.assertEqual(members, [["p/a", "p/b"], ["p/c"]])
        self.assertRegex(self.warnings, r"\A[^\n]*not set on 1 node \('p/c'\)[^\n]*\n\Z")

    def test_a_rule_that_stops_at_a_model_gets_a_warning(self):
        self.compile(graph([node("a", ["x"])]), name="part")
        form = [{"dtype": "float16", "shape": [16, 16]}]
        self.write("library.json", {"omc_kernel_library": 1, "kernels": [
            {"op": "Own", "inputs": form, "outputs": form, "model": "part.om", "soc_version": "Ascend910B1"}]})
        whole = graph([{"name": "p", "model": "part.om", "inputs": ["x"], "outputs": [tensor("y")]},
                       node("q", ["y"], op="Own", module_path="block")])
        self.build(whole, "--kernel_library=library.json",
                   self.rules({"match": "^p$|block", "stream": "side"}, {"match": "^[pq]$", "super_kernel": "s"}))
        self.assertEqual(self.labels(), {"p/a": "side", "q/a": "side"})
        self.assertRegex(self.warnings, r"\A.*rule 1 selects 2 nodes for which a compiled model stands.*\n\Z")

    def test_a_stream_that_atc_has_labelled_stays(self):
        self.write("atc.om", chain(attrs={"_user_stream_label": "mine"}).finish(["n3"]))
        self.build("atc.om", self.rules({"match": "n2", "stream": "side"}))
        self.assertEqual(self.summary["stream_num"], 1)
        self.assertIn("must stay on the stream that its compiler chose", self.warnings)


class WithAtc(Annotated, DrivingTest):
    def test_a_rule_that_is_lost_in_a_piece_gets_a_warning(self):
        flag = self.rules({"match": "n_a$", "stream": "found"}, {"match": "^n_[bc]$", "stream": "half"},
                          {"match": "^n_b$", "cost_us": 5})
        warning, = (line for line in self.drive(SANDWICH, flag).stderr.splitlines() if "warning" in line)
        self.assertIn("rule 1 selects 1 node for which a compiled model stands", warning)
        self.assertIn("'found'", self.omc("dump", "out.om").stdout)


class GeAttributes(Annotated, OnnxTest):
    def test_they_become_fields_and_rules_win_over_them(self):
        nodes = [op("Relu", "x", "a", _super_kernel_scope="s", _super_kernel_options="early-start=0"),
                 op("Exp", "a", "b", _super_kernel_scope="s", _stream_label="ge", _user_stream_label="user"),
                 op("Neg", "b", "c", _stream_label="ge"), op("Abs", "c", "y", _stream_label="ge")]
        exported = self.imported(model(nodes, {"x": [4]}), self.rules({"op": "Abs", "stream": "rule"}))
        self.assertEqual([column(exported, key) for key in ("super_kernel", "stream", "attrs")],
                         [["s", "s", None, None], [None, "user", "ge", "rule"], [None] * 4])
        self.assertEqual(exported["super_kernels"], {"s": {"options": "early-start=0", "path": "ge"}})

    def test_contradictions(self):
        def member(name, options):
            return node(name, ["x"], attrs={"_super_kernel_scope": "s", "_super_kernel_options": options})

        nodes = [member("a", "early-start=0"), member("b", "early-start=1"),
                 node("c", ["x"], attrs={"_stream_label": 1}),
                 node("d", ["x"], stream="one", attrs={"_stream_label": "two"})]
        self.assert_refused(graph(nodes), "node 'b': the attribute '_super_kernel_options' is 'early-start=1'",
                            "node 'c': the attribute '_stream_label' must be a string", "its 'stream' is 'one'")
