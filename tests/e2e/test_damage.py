"""`omc verify` on files that were damaged after omc wrote them."""

import random
import struct

from harness import OmcTest, graph, node, tensor
from task_edits import TYPE, decode, encode, with_tasks

KERNEL, COPY, ALL_KERNEL, SUPER_KERNEL, CUSTOM_KERNEL = 0, 13, 26, 44, 50
WEIGHTS, TILING = 1, 12

# The fields of a TaskDef, as in schemas/om_task.proto. A pair is a message with its fields.
CONTEXT = ("context", {1: "kernel_type", 4: "op_index", 6: "args_offset", 7: "args_count", 8: "origin_op_index",
                       10: "args_format"})
FIELDS = {
    2: "type", 10: "stream_id", 11: "event_id", 13: "sqe_num",
    20: ("kernel", {1: CONTEXT, 10: "stub_func", 11: "block_dim", 12: "args_size", 13: "args", 16: "so_name",
                    17: "kernel_name", 21: "schedule_mode"}),
    26: ("event_ex", {1: "op_index", 2: "event_type"}),
    31: ("memcpy_async", {1: "dst", 2: "dst_max", 3: "src", 4: "count", 5: "kind", 6: "op_index"}),
    40: ("kernel_with_handle", {1: CONTEXT, 11: "dev_func", 12: "block_dim", 13: "args_size", 14: "args",
                                16: "original_kernel_key", 17: "node_info", 19: "schedule_mode"}),
}

# Fields whose value does not change what a run computes, and the types of task in which that is so. None means all.
DO_NOT_MATTER = {
    # These only name the task in logs, dumps and profiles. The loader finds a binary through the op's attributes.
    "kernel.stub_func": (KERNEL, SUPER_KERNEL),
    "kernel.kernel_name": (KERNEL, SUPER_KERNEL),
    "kernel.context.origin_op_index": None,
    "kernel_with_handle.context.origin_op_index": None,
    "kernel_with_handle.dev_func": None,
    "kernel_with_handle.original_kernel_key": None,
    "kernel_with_handle.node_info": None,
    "event_ex.op_index": None,
    "event_ex.event_type": None,
    # It is an estimate of the queue entries, which nothing reads after the streams have been split.
    "sqe_num": (1, 2),
}

# Each task needs the one before it, so none can move to another stream unnoticed.
EVERY_KIND = graph([
    node("plain", ["x", "w"], tiling="0102", block_dim=4, stream="first"),
    node("keyed", ["plain"], tiling="03", tiling_key=5, stream="second"),
    node("fused_a", ["keyed"], super_kernel="s", stream="second"),
    node("fused_b", ["fused_a"], super_kernel="s", stream="second"),
    {"name": "copied", "op": "MemcpyAsync", "copy": True, "inputs": ["fused_b"], "outputs": [tensor("copied")]},
    {"name": "declared", "op": "Op", "inputs": ["copied"], "outputs": [tensor("declared")], "workspaces": [512],
     "launches": [{"args": "{i_instance0*}{ws0*}"}, {"args": "{ws0*}{o_instance0*}"}]},
], constants=[dict(tensor("w"), fill=1)])


def changes(message, fields, generator):
    """Yields the name of each field that the message has, with the message in which that field has another value."""
    for number, value in message.items():
        if isinstance(fields[number], tuple):
            name, inner_fields = fields[number]
            for inner_name, inner in changes(dict(decode(value)), inner_fields, generator):
                yield f"{name}.{inner_name}", {**message, number: encode(inner.items())}
        elif isinstance(value, int):
            # A larger dst_max is true too, so numbers get smaller.
            yield fields[number], {**message, number: generator.randrange(value) if value else 1}
        elif value:
            at = generator.randrange(len(value))
            yield fields[number], {**message, number: value[:at] + bytes([value[at] ^ 1]) + value[at + 1:]}


class Damage(OmcTest):
    def setUp(self):
        super().setUp()
        self.compile(EVERY_KIND)
        self.whole = (self.folder / "model.om").read_bytes()
        self.tasks = []
        self.assertEqual(self.verdict(with_tasks(self.whole, lambda tasks: self.tasks.extend(tasks) or tasks))[0], 0)

    def verdict(self, data):
        done = self.omc("verify", self.write("damaged.om", data), status=None)
        return done.returncode, done.stdout

    def with_task(self, at, task):
        return with_tasks(self.whole, lambda tasks: [*tasks[:at], task, *tasks[at + 1:]])

    def first(self, kind):
        return next(at for at, task in enumerate(self.tasks) if task.get(TYPE, KERNEL) == kind)

    def with_field(self, kind, payload, number, value):
        task = self.tasks[self.first(kind)]
        inner = {**dict(decode(task[payload])), number: value}
        return self.with_task(self.first(kind), {**task, payload: encode(inner.items())})

    def without_partition(self, kind):
        """Gives the partition a type that nothing reads."""
        entries = range(264, 264 + 24 * struct.unpack_from("<I", self.whole, 256)[0], 24)
        at = next(at for at in entries if struct.unpack_from("<I", self.whole, at)[0] == kind)
        return self.whole[:at] + struct.pack("<I", 99) + self.whole[at + 4:]

    def test_each_field_of_each_task_is_noticed_or_does_not_matter(self):
        generator = random.Random(20)
        tried, missed = set(), []
        for at, task in enumerate(self.tasks):
            kind = task.get(TYPE, KERNEL)
            for name, changed in changes(task, FIELDS, generator):
                if name in DO_NOT_MATTER and kind in (DO_NOT_MATTER[name] or (kind,)):
                    continue
                tried.add((kind, name))
                done = self.omc("verify", self.write("damaged.om", self.with_task(at, changed)), status=(0, 1, 2, 3))
                if done.returncode == 0:
                    missed.append((at, kind, name))
        self.assertEqual(missed, [])
        self.assertLessEqual({KERNEL, COPY, ALL_KERNEL, SUPER_KERNEL, CUSTOM_KERNEL}, {kind for kind, _ in tried})
        self.assertGreater(len(tried), 50)

    def test_each_finding_names_the_damage(self):
        at = self.first(CUSTOM_KERNEL)
        swapped = with_tasks(self.whole, lambda tasks: [*tasks[:at], tasks[at + 1], tasks[at], *tasks[at + 2:]])
        for data, words in ((swapped, "changed places"), (self.with_field(COPY, 31, 4, 1), "copies 1 byte, but"),
                            (self.without_partition(WEIGHTS), "no WEIGHTS_DATA"),
                            (self.without_partition(TILING), "TILING_DATA"),
                            (self.with_field(KERNEL, 20, 11, 0), "block_dim of 0"),
                            (self.with_field(KERNEL, 20, 12, 8), "args_size is 8"),
                            (self.with_field(SUPER_KERNEL, 20, 11, 4000), "SuperKernel of 4000 blocks")):
            with self.subTest(words):
                status, output = self.verdict(data)
                self.assertEqual(status, 1)
                self.assertIn(words, output)
