"""diff and --keep_schedule find nodes by structure, whatever an exporter has done to their names."""

import collections
import copy
import json
import random

from harness import graph, node, tensor
from test_diff import DiffTest, layered


def constant(name, fill=1):
    return {**tensor(name), "fill": fill}


def blocks(count, scaled=()):
    """Equal attention blocks as (id, op, inputs), where a float is a constant. A Mul follows each id in `scaled`."""
    steps, last = [], "x"

    def add(name, op, *inputs):
        steps.append((name, op, inputs))
        if name not in scaled:
            return name
        steps.append((name + ".scale", "Mul", (name, 0.5)))
        return name + ".scale"

    for at in range(count):
        norm = add(f"{at}.norm", "Norm", last)
        q, k, v = (add(f"{at}.{name}", "Linear", norm, 1.0) for name in "qkv")
        scores = add(f"{at}.soft", "Mul", add(f"{at}.scores", "MatMul", q, k), 2.0)
        last = add(f"{at}.sum", "Add", last, add(f"{at}.mix", "MatMul", add(f"{at}.p", "Softmax", scores), v))
    return steps + [("end", "Relu", (last,))]


def exported(steps):
    """Numbers nodes by op, and constants in order of use, as PyTorch does. Also gives the name of each id."""
    names, counts, nodes, constants = {"x": "x"}, collections.Counter(), [], []
    for key, op, inputs in steps:
        counts[op] += 1
        names[key] = f"{op}_{counts[op]}"
        if isinstance(inputs[-1], float):
            constants.append(constant(f"val_{len(constants)}", inputs[-1]))
        nodes.append(node(names[key], [names.get(source) or constants[-1]["name"] for source in inputs], op=op))
    nodes[-1]["outputs"][0]["name"] = "y"
    return graph(nodes, constants=constants), names


def renamed(description, name_of):
    """The model's input and outputs keep their names."""
    result = copy.deepcopy(description)
    fixed = {"x", *result["outputs"]}
    for holder in result["nodes"]:
        holder["name"] = name_of(holder["name"])
        holder["inputs"] = [name if name in fixed else name_of(name) for name in holder["inputs"]]
    for holder in [output for each in result["nodes"] for output in each["outputs"]] + result.get("constants", []):
        if holder["name"] not in fixed:
            holder["name"] = name_of(holder["name"])
    return result


class Renames(DiffTest):
    def edit(self, old, new, status=1):
        """The recipe for golden files; gives the differences other than counts."""
        self.compile(old, name="old")
        self.compile(new, "--keep_schedule=old/tasks.json", name="new")
        return [entry for entry in self.differences("old/tasks.json", "new.om", status=status) if entry[0] != "count"]

    def subjects(self, found):
        return sorted((change, text.split("'")[1]) for change, text in found)

    def test_an_added_node_reads_as_itself_and_its_reader(self):
        old, _ = exported(blocks(6))
        # With two more Muls, every later Mul has the name that its equal had two blocks on.
        for readers in ({"0.q": "0.scores"}, {"1.v": "1.mix", "1.k": "1.scores"}, {"0.p": "0.mix", "4.mix": "4.sum"}):
            with self.subTest(readers):
                new, names = exported(blocks(6, readers))
                self.assertEqual(self.subjects(self.edit(old, new)),
                                 sorted([("added", names[key + ".scale"]) for key in readers]
                                        + [("changed", names[key]) for key in readers.values()]))

    def test_a_new_node_beside_its_like_is_told_by_its_block_count(self):
        def model(*block_dims):
            nodes = [node(f"n{at}", [f"n{at - 1}" if at else "x"], block_dim=dim) for at, dim in enumerate(block_dims)]
            return graph(nodes + [node("y", [nodes[-1]["name"]], op="End")])
        found = self.edit(model(4, 8, 16), model(1, 4, 8, 16))
        self.assertEqual(self.subjects(found), [("added", "n0"), ("changed", "n1")])

    def test_a_removed_node_is_not_confused_with_the_one_that_has_its_name_now(self):
        found = self.edit(exported(blocks(3, ["0.p"]))[0], exported(blocks(3))[0])
        self.assertEqual(self.subjects(found), [("changed", "MatMul_2"), ("removed", "Mul_2")])
        self.assertIn("input 'Mul_2 (old)' -> input 'Softmax_1'", dict(found)["changed"])

    def test_shuffled_names_are_no_difference_and_keep_the_plan(self):
        for seed in range(3):
            rng = random.Random(seed)
            old = graph(layered(80, rng))
            names = [each["name"] for each in old["nodes"][:-1]]
            shuffled = dict(zip(names, rng.sample(names, len(names))))
            new = renamed(old, lambda name: shuffled.get(name, name))
            self.assertEqual(self.edit(old, new, status=0), [])
            self.omc("diff", "old.om", "new.om", "--addresses")

    def test_equal_branches_are_told_apart_by_where_they_end(self):
        nodes = [node(f"e{at}.{step}", [f"e{at}.{step - 1}" if step else "x"])
                 for at in range(12) for step in range(12)]
        old = graph(nodes + [node("sum", [f"e{at}.11" for at in range(12)])])
        new = renamed(old, lambda name: "new " + name)
        self.compile(old, "--parallel_streams=1", name="old")
        self.compile(new, name="new")
        document = json.loads(self.omc("diff", "old.om", "new.om", "--format=json", status=1).stdout)
        self.assertEqual({entry["to"] for entry in document["renames"] if entry["to"] != "new " + entry["from"]}, set())
        self.assertNotIn("changed", [entry["change"] for entry in document["differences"]])

    def test_renames_are_listed_on_request(self):
        old = graph([node("a", ["x", "w"], workspaces=[64]), node("v", ["a"], (4, 16), view=True), node("b", ["v"])],
                    constants=[constant("w")])
        self.edit(old, renamed(old, str.upper), status=0)
        self.assertIn("--all lists 4 renames", self.omc("diff", "old.om", "new.om").stdout)
        self.assertEqual([line for line in self.omc("diff", "old.om", "new.om", "--all").stdout.splitlines()
                          if line.startswith("renamed")],
                         ["renamed     node 'a' -> 'A'", "renamed     node 'b' -> 'B'",
                          "renamed     tensor 'w' -> 'W'", "renamed     tensor 'a' -> 'A'"])

    def test_swaps_are_no_renames(self):
        old = graph([node("q", ["x", "wq"]), node("k", ["x", "wk"]), node("y", ["q", "k"])],
                    constants=[constant("wq"), constant("wk", 2)])
        (operands := copy.deepcopy(old))["nodes"][2]["inputs"].reverse()
        self.assertEqual(self.subjects(self.edit(old, operands)), [("changed", "y")])
        weights = copy.deepcopy(old)
        weights["nodes"][0]["inputs"][1], weights["nodes"][1]["inputs"][1] = "wk", "wq"
        self.assertEqual(self.subjects(self.edit(old, weights)), [("changed", "k"), ("changed", "q")])

    def test_a_rename_elsewhere_does_not_hide_swapped_weights(self):
        def attention(first, second, last):
            return graph([node("q", ["x", "wq"]), node("k", ["x", "wk"]), node("scores", [first, second]),
                          node(last, ["scores", last + ".w"]), node("y", [last])],
                         constants=[constant("wq"), constant("wk", 2), constant(last + ".w", 3)])

        found = self.edit(attention("q", "k", "mul_1"), attention("k", "q", "mul_2"))
        self.assertEqual(self.subjects(found), [("changed", "k"), ("changed", "q")])

    def test_swapped_outputs_are_no_renames(self):
        def model(first, second):
            return graph([node("a", ["x"], op="A", outputs=[tensor(first)]),
                          node("b", ["x"], op="B", outputs=[tensor(second)])], ["p", "q"])
        found = self.edit(model("p", "q"), model("q", "p"))
        self.assertEqual(self.subjects(found), [("changed", "a"), ("changed", "b")])

    def test_the_module_path_tells_equal_nodes_apart(self):
        def model(modules):
            return graph([node(f"n{at}", ["x"], module_path=module) for at, module in enumerate(modules)]
                         + [node("y", ["x"], op="End")])
        found = self.edit(model("ab"), renamed(model("cab"), lambda name: name.replace("n", "m")))
        self.assertEqual(self.subjects(found), [("added", "m0")])

    def test_weights_are_compared_on_request_and_follow_renames(self):
        old = graph([node("a", ["x", "u"]), node("y", ["a", "w"])], constants=[constant("u"), constant("w", 2)])
        (new := renamed(old, lambda name: {"u": "w", "w": "z"}.get(name, name)))["constants"][1]["fill"] = 3
        self.edit(old, new, status=0)
        self.assertIn("weights were not compared", self.omc("diff", "old.om", "new.om").stdout)
        self.assertEqual(self.differences("old.om", "new.om", "--weights"),
                         [("weights", "constant 'z' has other values")])
        self.assertEqual(self.omc("diff", "old.om", "old.om", "--weights").stdout, "no differences\n")
        self.assertIn("needs two .om files", self.omc("diff", "old/tasks.json", "new.om", "--weights", status=2).stderr)
