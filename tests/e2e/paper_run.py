"""Runs an .om on paper, with no help from omc. Memory is a row of cells, and a kernel hashes all that it reads."""

import zlib

from atc_like import BASE, RECORD, WAIT, WEIGHTS, Parsed

CELL = 512
COPY = 13
ZERO = bytes(CELL)


def cells_of(descriptor):
    """Every tensor here is a row of bytes."""
    return descriptor.child(3).number(1) // CELL


def in_a_legal_order(tasks, rng):
    """Stays on one stream for as long as it can, which is what exposes a missing event."""
    streams, recorded = {}, set()
    for task in tasks:
        streams.setdefault(task.number(10), []).append(task)
    while any(streams.values()):
        def can_go(stream):
            return stream and (stream[0].number(2) != WAIT or stream[0].number(11) in recorded)
        stream = rng.choice([stream for stream in streams.values() if can_go(stream)])
        while can_go(stream):
            task = stream.pop(0)
            if task.number(2) == RECORD:
                recorded.add(task.number(11))
            elif task.number(2) == WAIT:
                recorded.remove(task.number(11))
            yield task


class PaperRun:
    """`inputs` gives the cells of each input, by position or by name. `results` has the first output of each op."""

    def __init__(self, data, inputs, rng):
        self.file, self.memory, self.results = Parsed(data), {}, {}
        by_id = {op.number(21): op for op in self.file.ops.values()}
        for name, op in self.file.ops.items():
            if op.text(2) == "Data":
                self.write(op.number(29), inputs[name if name in inputs else op.attrs(10)["index"].number(3)])
        for task in in_a_legal_order(self.file.tasks, rng):
            if task.fields[20]:
                self.launch(by_id[task.child(20).child(1).number(4)])
            elif task.number(2) == COPY:
                self.copy(task.child(31))
        self.outputs = self.inputs_of(next(op for op in self.file.ops.values() if op.text(2) == "NetOutput"))

    def read(self, offset, count, in_weights=False):
        places = range(offset, offset + count * CELL, CELL)
        if in_weights:
            return [self.file.partitions[WEIGHTS][at:at + CELL] for at in places]
        return [self.memory.get(at, "undefined") for at in places]

    def write(self, offset, cells):
        self.memory.update(zip(range(offset, offset + len(cells) * CELL, CELL), cells))

    def inputs_of(self, op):
        is_constant = op.numbers(32) + [0] * len(op.fields[33])
        return [self.read(port.number(18) if constant else offset, cells_of(port), constant)
                for port, offset, constant in zip(op.children(33), op.numbers(28), is_constant)]

    def copy(self, task):
        source = task.number(3) - BASE
        in_weights = source >= self.file.count("memory_size")
        if in_weights:
            source = task.number(3) - self.file.count("task_gen_weight_addr")
        self.write(task.number(1) - BASE, self.read(source, task.number(4) // CELL, in_weights))

    def launch(self, op):
        name, seen = op.text(1), self.inputs_of(op)
        for offset, size in zip(op.numbers(30), op.numbers(31)):
            self.write(offset, [ZERO if op.text(2) == "MemSet" else "scratch"] * (size // CELL))
        for offset, port in zip(op.numbers(29), op.children(34)):
            if {"atomic_output_index", "reference"} & set(op.attrs(10)):  # it builds on what lies there
                seen.append(self.read(offset, cells_of(port)))
            digest = zlib.crc32(repr((name.split("/")[-1], seen)).encode())
            self.results[name] = [(digest, at) for at in range(cells_of(port))]
            self.write(offset, self.results[name])
