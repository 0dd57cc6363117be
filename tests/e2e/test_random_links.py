"""Random models in atc's manner are linked and cut. On paper, each result must compute what its parts compute."""

import os
import random
import struct

from atc_like import BASE, WEIGHTS, Model
from paper_run import CELL, PaperRun
from test_linking import BLOCK, SIZE, Material, part, raw, whole

SEEDS = range(*map(int, os.environ.get("OMC_LINK_SEEDS", "6").split(":")))
HALF = SIZE // 2


class RandomPart:
    """A file with two inputs and two outputs. `live` names the tensors of SIZE bytes that nothing has overwritten."""

    def __init__(self, rng):
        self.rng, self.model, self.blocks = rng, Model(40), iter(range(0, 40, 2))
        model = self.model
        model.op("x1", "Data", at=model.tail + BLOCK, attrs={"index": 1})
        model.attrs.update(weight_size=2 * SIZE)
        model.extra[WEIGHTS] = rng.randbytes(2 * SIZE)
        model.op("w", "Const", at=SIZE, attrs={"value": {12: {1: {2: 4, 3: {1: [SIZE]}, 18: SIZE}}}})
        self.live, self.below, self.in_weights = ["x", "x1", "w"], {}, {"w"}
        for at in range(rng.randint(1, 7)):
            step = rng.choice([self.plain, self.update, self.concat, self.clean, self.view, self.split])
            step(f"n{at}")
        outputs = [rng.choice([name for name in self.live[-4:] if name not in self.in_weights]) for _ in range(2)]
        self.mark_constants(model.op("out", "NetOutput", outputs, fields={24: outputs, 25: [0, 0]}), outputs)
        self.data = model.file()

    def mark_constants(self, op, inputs):
        op[32] = [int(name in self.in_weights) for name in inputs]
        op[33] = [{**port, 18: at} if constant else port for port, at, constant in zip(op[33], op[28], op[32])]

    def kernel(self, name, inputs, block, **options):
        self.model.kernel(name, inputs, block, **options)
        op = self.model.ops[name]
        self.mark_constants(op, inputs)
        offsets = [at + constant * self.model.memory for at, constant in zip(op[28], op[32])] + op[29] + op[30]
        self.model.tasks[-1][20][13] = b"".join(struct.pack("<Q", BASE + at) for at in offsets)

    def view_of(self, name, kind, inputs, skipped=0, **options):
        op = self.model.op(name, kind, inputs, self.model.ops[inputs[0]][29][0] + skipped, **options)
        self.mark_constants(op, inputs)
        if inputs[0] in self.in_weights:
            self.in_weights.add(name)

    def some(self):
        return self.rng.choices(self.live, k=self.rng.randint(1, 2))

    def plain(self, name):
        block = next(self.blocks)
        self.kernel(name, self.some(), block, workspace=self.rng.choice([None, ((block + 1) * BLOCK, SIZE)]))
        self.live.append(name)

    def update(self, name):
        target = self.rng.choice([one for one in self.live if one not in self.in_weights])
        offset = self.model.ops[target][29][0]
        self.kernel(name, [target], offset / BLOCK, attrs={"reference": True})
        self.live = [one for one in self.live if one in self.in_weights or self.model.ops[one][29][0] != offset]
        self.live.append(name)

    def concat(self, name):
        block = next(self.blocks)
        self.kernel(f"{name}_left", self.some(), block, size=HALF)
        self.kernel(f"{name}_right", self.some(), block + HALF / BLOCK, size=HALF)
        self.view_of(name, "ConcatD", [f"{name}_left", f"{name}_right"], attrs={"_no_padding_continuous_input": True})
        self.live.append(name)

    def clean(self, name):
        block = next(self.blocks)
        self.kernel(f"{name}_clean", [], None, kind="MemSet", workspace=(block * BLOCK, BLOCK))
        self.kernel(name, self.some(), block, after=[f"{name}_clean"],
                    attrs={"is_atomic_node": True, "atomic_output_index": [0]})
        self.live.append(name)

    def view(self, name):
        self.view_of(name, "Reshape", self.some()[:1])
        self.live.append(name)

    def split(self, name):
        self.view_of(f"{name}_half", "SplitD", self.some()[:1], self.rng.choice([0, HALF]), size=HALF)
        self.kernel(name, [f"{name}_half"], next(self.blocks))
        self.live.append(name)


def own_part(rng):
    """A description with the same ports, whose nodes may overwrite what they read."""
    live, nodes, storage = ["x", "x1"], [], {"x": "x", "x1": "x1"}
    for name in ("a", "b", "c")[:rng.randint(1, 3)]:
        source = rng.choice(live)
        fields = rng.choice([{}, {"in_place": [[0, 0]]}, {"alias": [[0, 0]]}, {"view": True}])
        storage[name] = storage[source] if "view" in fields else name
        nodes.append({"name": name, "op": "Op", "inputs": [source], "outputs": [raw(name)], **fields})
        live = [one for one in live if storage[one] != storage[source] or "alias" not in fields] + [name]
    return whole(nodes, rng.choices(live, k=2), inputs=("x", "x1"))


def cells(name):
    return [(name, at) for at in range(SIZE // CELL)]


class RandomLinks(Material):
    def run_file(self, name, inputs):
        return PaperRun(self.read(f"{name}.om"), inputs, self.rng)

    def link(self):
        """Writes model.om, and returns its inputs and the outputs that it must give."""
        rng = self.rng
        for name in "pq":
            self.write(f"{name}.om", RandomPart(rng).data)
        self.compile(own_part(rng), name="own")
        inputs = {name: cells(name) for name in "uv"}
        values, nodes = {**inputs, "c": [b"\7" * CELL] * (SIZE // CELL)}, []
        for at in range(rng.randint(1, 4)):
            given, file = rng.choices(list(values), k=2), rng.choice(["p", "p", "q", "own"])
            nodes.append(part(f"m{at}", given, f"m{at}a", f"m{at}b", file=file))
            results = self.run_file(file, dict(enumerate(values[name] for name in given))).outputs
            values.update(zip(nodes[-1]["outputs"], results))
        outputs = rng.sample(list(values), 3)
        self.compile(whole(nodes, outputs, "uv", constants=[dict(raw("c"), fill=7)]), "--event_us=0")
        return inputs, [values[name] for name in outputs]

    def check_cut(self, name, inputs):
        results = self.run_file(name, inputs).results
        chosen = self.rng.sample(list(results), min(len(results), self.rng.randint(1, 3)))
        if chosen:
            self.compile(self.folder / f"{name}.om", "--event_us=0",
                         "--out_nodes=" + ";".join(f"{op}:0" for op in chosen), name="cut")
            self.assertEqual(self.run_file("cut", inputs).outputs, [results[op] for op in chosen])
            self.assert_round_trip("cut")

    def test_links_and_what_is_made_from_them(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.rng = random.Random(seed)
                inputs, expected = self.link()
                self.assertEqual(self.run_file("model", inputs).outputs, expected)
                self.assert_round_trip()
                self.assertEqual(self.run_file("again", inputs).outputs, expected)
                self.check_cut("model", inputs)

    def test_cuts_and_edited_exports(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.rng = random.Random(seed)
                self.write("p.om", RandomPart(self.rng).data)
                inputs = {name: cells(name) for name in ("x", "x1")}
                self.check_cut("p", inputs)
                self.omc("export", "p.om", "--output=out")
                description = self.read_json("out/graph.json")
                self.rng.shuffle(description["nodes"])
                self.compile(self.write("out/edited.json", dict(description, name="edited")), "--event_us=0")
                self.assertEqual(self.run_file("model", inputs).outputs, self.run_file("p", inputs).outputs)
