"""A file with batch sizes as gears, in the form that atc gives them: a Case op with a subgraph for each."""

import struct

from atc_like import MODEL_DEF, WEIGHTS, Model, Parsed, attr_entries, container, encode

STREAM_ACTIVE, LABEL_SET, SWITCH, GOTO = 8, 9, 23, 24
PAYLOADS = {STREAM_ACTIVE: 33, LABEL_SET: 37, GOTO: 38, SWITCH: 39}
ROW = 1024


def describe(rows):
    return {2: 4, 3: {1: [rows, ROW]}, 4: "ND", 10: rows * ROW + 32}


class Geared(Model):
    """Each gear runs `p` and `q` on two streams, and then `y` on both results. The gears share their event id."""

    def __init__(self, batches=(1, 4)):
        super().__init__(blocks=4)
        self.batches, self.graphs = batches, [[] for _ in batches]
        self.attrs.update(label_num=len(batches) + 1, event_num=1)
        self.ops["x"].update({34: [describe(max(batches))],
                              10: attr_entries({"index": 0, "_mbatch_origin_input_dims": [-1, ROW]})})
        self.op("ascend_mbatch_shape_data", "Data", at=3 * self.BLOCK, size=4, attrs={"index": 1})
        self.op("table", "Const", at=0, size=4 * len(batches), attrs={"value": {12: {1: {18: 0}}}})
        self.kernel("index", ["ascend_mbatch_shape_data", "table"], 2, kind="MapIndex", size=4, fields={32: [0, 1]})
        self.tasks[-1][20][13] = bytes(24)  # the loader fills these slots
        gears = {f"_pred_value_{at}": [batch] for at, batch in enumerate(batches)}
        self.op("case", "Case", ["index", "x"], at=self.tail + self.BLOCK,
                attrs={"_batch_num": len(batches), "mbatch_dynamic_type": 1, "user_designate_shape_order": ["x"],
                       **gears},
                fields={34: [describe(max(batches))], 35: [f"Batch_{at}" for at in range(len(batches))]})
        for gear in range(len(batches)):
            earlier = set(self.ops)
            self.add_gear(gear)
            self.graphs[gear] = [name for name in self.ops if name not in earlier]
        shapes = [f"{gear},0,{batch},{ROW}" for gear, batch in enumerate(batches)]
        self.op("out", "NetOutput", ["case"], attrs={"_dynamic_output_dims": shapes}, fields={24: "case", 25: [0]})

    def control(self, name, kind, task, attrs, inputs=(), number=0):
        op = self.op(name, kind, inputs, attrs=attrs)
        self.tasks.append({2: task, PAYLOADS[task]: {1: op[21], 2: number}})

    def add_gear(self, gear):
        count, shape = len(self.batches), {34: [describe(self.batches[gear])]}
        if gear == 0:
            self.op("index_data", "Data", at=2 * self.BLOCK, size=4, attrs={"_parent_node_index": 0})
            self.control("switch", "LabelSwitchByIndex", SWITCH, {"_label_switch_list": list(range(1, count + 1))},
                         ["index_data"], count)
        self.control(f"set{gear}", "LabelSet", LABEL_SET, {"_label_switch_index": gear + 1})
        self.control(f"start{gear}", "StreamActive", STREAM_ACTIVE,
                     {"active_stream_list": [gear + 1], "_switch_branch_node_label": "gear"})
        self.op(f"x{gear}", "Data", at=self.tail, attrs={"_parent_node_index": 1}, fields=shape)
        self.kernel(f"p{gear}", [f"x{gear}"], 0, fields=shape)
        self.kernel(f"q{gear}", [f"x{gear}"], 1, stream=gear + 1, fields=shape)
        arrived = self.event(f"q{gear}", gear + 1, 0)
        self.tasks[-1][11] = self.tasks[-2][11] = 0
        self.kernel(f"y{gear}", [f"p{gear}", f"q{gear}"], self.tail / self.BLOCK + 1, after=[arrived], fields=shape)
        result = {**shape[34][0], 5: attr_entries({"_parent_node_index": 0})}
        self.op(f"out{gear}", "NetOutput", [f"y{gear}"], fields={33: [result]})
        kind, task = ("LabelGotoEx", GOTO) if gear + 1 < count else ("LabelSet", LABEL_SET)
        self.control(f"end{gear}", kind, task, {"_label_switch_index": 0})

    def file(self, wide=True):
        ops, inner = self.ops, {name for names in self.graphs for name in names}
        self.ops = {name: op for name, op in ops.items() if name not in inner}
        partitions, self.ops = Parsed(super().file(wide)).partitions, ops
        partitions[MODEL_DEF] += encode({7: [{1: f"Batch_{gear}", 6: [ops[name] for name in names]}
                                             for gear, names in enumerate(self.graphs)]})
        partitions[WEIGHTS] = struct.pack(f"<{len(self.batches)}i", *self.batches).ljust(1024, b"\0")
        return container(partitions, wide)
