"""`omc verify` on files that were damaged after omc wrote them."""

import random
import struct

from atc_like import chain
from harness import OmcTest, graph, node, tensor
from task_edits import TYPE, decode, encode, with_tasks

KERNEL, RECORD, WAIT, STREAM_ACTIVE, LABEL_SET, COPY, END_GRAPH, SWITCH, GOTO = 0, 1, 2, 8, 9, 13, 19, 23, 24
ALL_KERNEL, SUPER_KERNEL, CUSTOM_KERNEL = 26, 44, 50
WEIGHTS, TILING = 1, 12

# The fields that the format defines for the tasks that omc writes. A pair is a message with its fields.
CONTEXT = ("context", {1: "kernel_type", 2: "op_id", 3: "kernel_func_id", 4: "op_index", 5: "is_flowtable",
                       6: "args_offset", 7: "args_count", 8: "origin_op_index", 10: "args_format"})
FIELDS = {
    1: "id", 2: "type", 10: "stream_id", 11: "event_id", 12: "notify_id", 13: "sqe_num",
    20: ("kernel", {1: CONTEXT, 2: "is_block_task_prefetch", 10: "stub_func", 11: "block_dim", 12: "args_size",
                    13: "args", 14: "sm_desc", 15: "flowtable", 16: "so_name", 17: "kernel_name",
                    18: "kernel_ext_info", 19: "kernel_ext_info_size", 20: "args_info", 21: "schedule_mode",
                    22: "block_dim_offset"}),
    26: ("event_ex", {1: "op_index", 2: "event_type"}),
    31: ("memcpy_async", {1: "dst", 2: "dst_max", 3: "src", 4: "count", 5: "kind", 6: "op_index", 7: "args_format"}),
    33: ("stream_active", {1: "op_index", 2: "active_stream_id"}),
    37: ("label_set", {1: "op_index", 2: "label_id", 3: "model_id"}),
    38: ("label_goto_ex", {1: "op_index", 2: "label_id", 3: "model_id"}),
    39: ("label_switch_by_index", {1: "op_index", 2: "label_max"}),
    40: ("kernel_with_handle", {1: CONTEXT, 2: "is_block_task_prefetch", 10: "handle", 11: "dev_func", 12: "block_dim",
                                13: "args_size", 14: "args", 15: "sm_desc", 16: "original_kernel_key", 17: "node_info",
                                18: "args_info", 19: "schedule_mode", 20: "block_dim_offset"}),
}
FIELDS_OF_BYTES = {"args_offset", "args_format", "stub_func", "args", "sm_desc", "flowtable", "so_name", "kernel_name",
                   "kernel_ext_info", "args_info", "dev_func", "original_kernel_key", "node_info"}


def does_not_matter(task, name):
    """Whether a run computes the same whatever this field of this task holds."""
    kind, field = task.get(TYPE, KERNEL), name.split(".")[-1]
    on_ai_cpu = kind == KERNEL and b"libcpu_kernels.so" in task[20]
    # Only a task of another type reads these.
    if name in ("id", "notify_id") or (name == "event_id" and kind not in (RECORD, WAIT)):
        return True
    if field in ("so_name", "kernel_ext_info", "kernel_ext_info_size"):
        return not on_ai_cpu
    if field in ("args_offset", "args_count"):
        return on_ai_cpu
    # These only name the task in logs, dumps and profiles. The loader finds a binary through the op's attributes.
    if field in ("stub_func", "kernel_name"):
        return kind != CUSTOM_KERNEL and not (on_ai_cpu and field == "kernel_name")
    if field in ("op_id", "kernel_func_id", "origin_op_index", "dev_func", "original_kernel_key", "node_info"):
        return True
    # It is an estimate of the queue entries, which nothing reads after the streams have been split.
    if name == "sqe_num":
        return kind != CUSTOM_KERNEL
    # The loader takes labels and streams from the op, and a flow table only with is_flowtable.
    return name.startswith("event_ex.") or field in ("label_id", "model_id", "active_stream_id", "flowtable")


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

CHOICE = {"name": "if", "op": "If", "inputs": ["c"], "outputs": [tensor("y", (2, 16))],
          "branches": [{"nodes": [node("b", ["x"], (2, 16), schedule_mode=2)], "outputs": ["b"]}, {"outputs": ["x"]}]}
GEARS_AND_BRANCHES = {
    "omc_graph": 1, "inputs": [tensor("x", (-1, 16)), tensor("c", [1], "bool")], "outputs": ["y"],
    "dynamic": "batch_size",
    "gears": [{"dims": [1], "nodes": [node("a", ["x"], (1, 16), stream="side", fills=[{"target": "o0"}]),
                                      node("y", ["a"], (1, 16), builtin=True)]},
              {"dims": [2], "nodes": [CHOICE]}]}


def other_value(name, value, generator):
    if not value:
        # Batch mode, which is 1, does no harm.
        return b"\x08\x01" if name in FIELDS_OF_BYTES else 2 if name == "schedule_mode" else 1
    if isinstance(value, int):
        return generator.randrange(value)  # a larger dst_max is true too
    at = generator.randrange(len(value))
    return value[:at] + bytes([value[at] ^ 1]) + value[at + 1:]


def changes(message, fields, generator):
    """Yields the name of each field, with the message in which that field has another value. An absent one gets one."""
    for number in sorted({*message, *fields}):
        if not isinstance(fields[number], tuple):
            yield fields[number], {**message, number: other_value(fields[number], message.get(number), generator)}
        elif number in message:
            name, inner_fields = fields[number]
            for inner_name, inner in changes(dict(decode(message[number])), inner_fields, generator):
                yield f"{name}.{inner_name}", {**message, number: encode(inner.items())}


class Damage(OmcTest):
    def build(self, description, *flags):
        self.compile(description, *flags)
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

    def assert_each_field_is_noticed_or_does_not_matter(self, kinds):
        generator, missed = random.Random(20), []
        self.assertLessEqual(kinds, {task.get(TYPE, KERNEL) for task in self.tasks})
        for at, task in enumerate(self.tasks):
            for name, changed in changes(task, FIELDS, generator):
                if does_not_matter(task, name):
                    continue
                done = self.omc("verify", self.write("damaged.om", self.with_task(at, changed)), status=(0, 1, 2, 3))
                if done.returncode == 0:
                    missed.append((at, task.get(TYPE, KERNEL), name))
        self.assertEqual(missed, [])

    def test_each_field_of_each_kind_of_kernel(self):
        self.build(EVERY_KIND)
        self.assert_each_field_is_noticed_or_does_not_matter(
            {KERNEL, RECORD, WAIT, COPY, ALL_KERNEL, SUPER_KERNEL, CUSTOM_KERNEL, END_GRAPH})

    def test_each_field_in_the_portable_forms_with_external_weights(self):
        self.build(EVERY_KIND, "--cann_version=8.5", "--external_weight=1")
        self.assert_each_field_is_noticed_or_does_not_matter({KERNEL, COPY})

    def test_each_field_with_gears_and_branches(self):
        self.build(GEARS_AND_BRANCHES)
        self.assert_each_field_is_noticed_or_does_not_matter({KERNEL, COPY, STREAM_ACTIVE, LABEL_SET, SWITCH, GOTO})

    def test_each_finding_names_the_damage(self):
        self.build(EVERY_KIND)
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

    def test_the_partition_of_weights_is_missed_wherever_it_is_needed(self):
        constants = [dict(tensor("outside"), fill=1), dict(tensor("inside"), fill=2)]
        only_zeros = graph([CHOICE], inputs=[tensor("x", (2, 16)), tensor("c", [1], "bool")])
        for description in (graph([node("y", ["x", "outside"])], ["y", "inside"], constants=constants), only_zeros):
            self.build(description, "--external_weight=1")
            self.omc("verify", self.write("damaged.om", self.without_partition(WEIGHTS)), status=1)

    def test_ops_of_another_tool_that_list_one_output_are_not_judged(self):
        def two_writers(second_name):
            model = chain(1)
            model.kernel("more", ["x"], 0)
            for op, name in (("n0", "t"), ("more", second_name)):
                model.ops[op][34][0][1] = name
            return self.omc("verify", self.write("foreign.om", model.finish(["n0"])), status=(1, 3))

        shared = two_writers("t")
        self.assertEqual(shared.returncode, 3)
        self.assertIn("not checked: ops that list the same output", shared.stdout)
        self.assertIn("may still be reading 't'", two_writers("other").stdout)
