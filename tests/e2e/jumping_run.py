"""Runs an .om with gears or branches on paper, with no help from omc. A kernel hashes its op type and all it reads."""

import hashlib
import math
import struct

from atc_like import BASE, END_GRAPH, RECORD, WAIT, WEIGHTS, Parsed

START, LABEL, COPY, SWITCH, GOTO = 8, 9, 13, 23, 24
CONTROL_FIELDS = {START: 33, LABEL: 37, SWITCH: 39, GOTO: 38}
WIDTHS = {1: 4, 2: 2, 4: 1, 7: 4, 8: 8, 11: 1}  # by dtype


def kernel_result(op_type, inputs, size):
    """A single byte is 0 or 1, so that it can be a condition."""
    result = hashlib.shake_128(op_type.encode() + b"".join(inputs)).digest(size)
    return bytes([result[0] & 1]) if size == 1 else result


def size_of(descriptor):
    return math.prod(descriptor.child(3).numbers(1)) * WIDTHS[descriptor.number(2)]


def numbers_in(op, name):
    return op.attrs(10)[name].child(1).numbers(3)


class JumpingFile(Parsed):
    def __init__(self, data):
        super().__init__(data)
        self.by_id = {op.number(21): op for op in self.ops.values()}
        self.sink = next(op for op in self.ops.values() if op.text(2) == "NetOutput")
        self.streams, self.labels, self.started, named = {}, {}, {}, []
        for task in self.tasks:
            stream, kind = self.streams.setdefault(task.number(10), []), task.number(2)
            stream.append(task)
            if kind == LABEL:
                self.labels[self.label_of(task)] = task.number(10), len(stream)
            elif kind == START:
                done = sum(self.op_of(other) is self.op_of(task) for other in self.started)
                self.started[task] = numbers_in(self.op_of(task), "active_stream_list")[done]
            elif kind == SWITCH:
                named += numbers_in(self.op_of(task), "_label_switch_list")
        named += {self.label_of(task) for stream in self.streams.values() for task in stream if task.number(2) == GOTO}
        # The runtime's rule: each label fills exactly one list entry.
        assert sorted(named) == sorted(self.labels) == list(range(self.count("label_num")))

    def op_of(self, task):
        return self.by_id[task.child(CONTROL_FIELDS[task.number(2)]).number(1)]

    def label_of(self, task):
        return self.op_of(task).attrs(10)["_label_switch_index"].number(3)

    def gear_outputs(self, gear):
        """The dims of each output, as ACL finds them."""
        texts = self.sink.attrs(10)["_dynamic_output_dims"].child(1).fields[2]
        rows = [list(map(int, text.split(b","))) for text in texts]
        return [row[2:] for row in rows if row[0] == gear]


class JumpingRun:
    """`inputs` maps names to bytes. `launched` lists the names of the ops whose kernels ran."""

    def __init__(self, file, inputs, rng):
        self.file, self.launched, self.recorded = file, [], set()
        self.memory = bytearray(b"\xee" * file.count("memory_size"))
        for name, data in inputs.items():
            self.write(file.offset(name), data)
        self.next = {stream: 0 for stream in file.streams if stream not in file.started.values()}
        self.ended = False
        while not self.ended:
            # It stays on one stream for as long as it can, which is what exposes a missing event.
            stream = rng.choice([stream for stream in self.next if self.can_go(stream)])
            while self.can_go(stream):
                self.step(stream)
        assert not self.recorded and all(at == len(file.streams[stream]) for stream, at in self.next.items())
        self.outputs = self.inputs_of(file.sink)

    def can_go(self, stream):
        tasks, at = self.file.streams[stream], self.next[stream]
        return at < len(tasks) and (tasks[at].number(2) != WAIT or tasks[at].number(11) in self.recorded)

    def step(self, stream):
        task = self.file.streams[stream][self.next[stream]]
        self.next[stream] += 1
        kind = task.number(2)
        if kind == RECORD:
            assert task.number(11) not in self.recorded
            self.recorded.add(task.number(11))
        elif kind == WAIT:
            self.recorded.remove(task.number(11))
        elif kind == START:
            self.next[self.file.started[task]] = 0
        elif kind in (SWITCH, GOTO):
            target, self.next[stream] = self.file.labels[self.target_of(task)]
            assert target == stream
        elif kind == COPY:
            self.copy(task.child(31))
        elif task.fields[20]:
            self.launch(self.file.by_id[task.child(20).child(1).number(4)])
        self.ended |= kind == END_GRAPH

    def target_of(self, task):
        if task.number(2) == GOTO:
            return self.file.label_of(task)
        op = self.file.op_of(task)
        assert op.number(28) < self.file.count("memory_size") - self.file.count("zero_copy_memory_size")
        labels = numbers_in(op, "_label_switch_list")
        return labels[min(struct.unpack_from("<I", self.memory, op.number(28))[0], len(labels) - 1)]

    def read(self, offset, size, in_weights):
        return bytes((self.file.partitions[WEIGHTS] if in_weights else self.memory)[offset:offset + size])

    def write(self, offset, data):
        assert offset + len(data) <= len(self.memory)
        self.memory[offset:offset + len(data)] = data

    def inputs_of(self, op):
        is_constant = op.numbers(32) + [0] * len(op.fields[33])
        return [self.read(port.number(18) if constant else offset, size_of(port), constant)
                for port, offset, constant in zip(op.children(33), op.numbers(28), is_constant)]

    def copy(self, task):
        source, weights = task.number(3), self.file.count("task_gen_weight_addr")
        data = self.read(source - (weights if source >= weights else BASE), task.number(4), source >= weights)
        self.write(task.number(1) - BASE, data)

    def launch(self, op):
        if op.text(2) == "SuperKernel":
            for member in op.attrs(10)["_sk_sub_graph"].child(13).children(6):
                if "sk_parent_node_name" in member.attrs(10):
                    self.launch(member)
            return
        self.launched.append(op.text(1))
        seen = self.inputs_of(op)
        for offset, size in zip(op.numbers(30), op.numbers(31)):
            self.write(offset, b"\xdd" * size)
        for offset, port in zip(op.numbers(29), op.children(34)):
            self.write(offset, kernel_result(op.text(2), seen, size_of(port)))
