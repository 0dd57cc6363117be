"""Builds and takes apart small files in the manner of atc's, with no help from omc."""

import struct
from collections import defaultdict

BASE = 0x80000000
KERNEL, RECORD, WAIT, FUSION_START, FUSION_END, KERNEL_EX, END_GRAPH, CMO, BARRIER = 0, 1, 2, 3, 4, 5, 19, 31, 32
INVALIDATE, PREFETCH = 1, 2
MODEL_DEF, WEIGHTS, TASK_INFO, KERNELS = 0, 1, 2, 3


def varint(value):
    value %= 2 ** 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def encode(fields):
    """A protobuf message from {number: value}; a value is an int, text, bytes, such a dict, or a list of them."""
    out = b""
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                out += varint(number << 3) + varint(value)
                continue
            raw = encode(value) if isinstance(value, dict) else value.encode() if isinstance(value, str) else value
            out += varint(number << 3 | 2) + varint(len(raw)) + raw
    return out


def take_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


class Message:
    def __init__(self, data):
        self.fields, at = defaultdict(list), 0
        while at < len(data):
            tag, at = take_varint(data, at)
            value, at = take_varint(data, at) if tag & 7 in (0, 2) else (4 if tag & 7 == 5 else 8, at)
            if tag & 7:
                value, at = data[at:at + value], at + value
            self.fields[tag >> 3].append(value)

    def numbers(self, number):
        found = []
        for value in self.fields[number]:
            at = 0
            while not isinstance(value, int) and at < len(value):
                item, at = take_varint(value, at)
                found.append(item)
            found += [value] if isinstance(value, int) else []
        return found

    def number(self, number):
        return (self.numbers(number) or [0])[-1]

    def raw(self, number):
        return b"".join(self.fields[number])

    def text(self, number):
        return self.raw(number).decode()

    def child(self, number):
        return Message(self.raw(number))

    def children(self, number):
        return [Message(raw) for raw in self.fields[number]]

    def attrs(self, number):
        return {entry.text(1): entry.child(2) for entry in self.children(number)}


def attr_value(value):
    if isinstance(value, dict):
        return value
    if not isinstance(value, list):
        return {{bool: 5, int: 3, str: 2, bytes: 7}[type(value)]: value}
    if value and isinstance(value[0], list):
        return {14: {1: [{1: row} for row in value]}}
    field, kind = {str: (2, 1), int: (3, 2), bool: (5, 4)}[type(value[0]) if value else int]
    return {1: {field: value, 20: kind}}


def attr_entries(attrs):
    return [{1: name, 2: attr_value(value)} for name, value in attrs.items()]


def container(partitions, wide=True):
    header = bytearray(b"IMOD" + struct.pack("<II", 256, 0x20000000 if wide else 0x10000000)).ljust(256, b"\0")
    word, offset = "Q" if wide else "I", 0
    table = struct.pack("<" + word, len(partitions))
    for kind, data in partitions.items():
        table += struct.pack("<3" + word, kind, offset, len(data))
        offset += len(data)
    struct.pack_into("<" + word, header, 184 if wide else 76, len(table) + offset)
    return bytes(header) + table + b"".join(partitions.values())


class Parsed:
    def __init__(self, data):
        self.wide = struct.unpack_from("<I", data, 8)[0] >= 0x20000000
        word, size = ("Q", 8) if self.wide else ("I", 4)
        count = struct.unpack_from("<" + word, data, 256)[0]
        self.partitions, at = {}, 256 + size * (1 + 3 * count)
        for kind, _, length in struct.iter_unpack("<3" + word, data[256 + size:at]):
            self.partitions[kind], at = data[at:at + length], at + length
        self.definition = Message(self.partitions[MODEL_DEF])
        self.attrs = self.definition.attrs(11)
        self.ops = {op.text(1): op for op in self.definition.child(7).children(6)}

    @property
    def tasks(self):
        return Message(self.partitions[TASK_INFO]).children(10)

    def count(self, name):
        return self.attrs[name].number(3)

    def offset(self, op):
        return self.ops[op].number(29)

    def task_of(self, op):
        return next(t for t in self.tasks if t.fields[20] and t.child(20).child(1).number(4) == self.ops[op].number(21))

    def kernel_order(self):
        names = {op.number(21): name for name, op in self.ops.items()}
        return [names[task.child(20).child(1).number(4)] for task in self.tasks if task.fields[20]]


class Model:
    """Ops with one uint8 output each. `x` is the input, and lies in the zero-copy region with the output."""

    SIZE = 4096
    BLOCK = 4608  # with padding

    def __init__(self, blocks, soc="Ascend910B1"):
        self.tail = blocks * self.BLOCK
        self.memory = self.tail + 2 * self.BLOCK
        self.ops, self.tasks, self.events, self.extra = {}, [], 0, {}
        self.graph_attrs = {}
        self.attrs = {"memory_size": self.memory, "zero_copy_memory_size": 2 * self.BLOCK, "weight_size": 1024,
                      "soc_version": soc, "task_gen_base_addr": BASE, "task_gen_weight_addr": BASE + self.memory,
                      "sub_memory_info": [[2, 0, self.tail, 0], [2, self.tail, 2 * self.BLOCK, 0]]}
        self.op("x", "Data", at=self.tail, attrs={"index": 0})

    def op(self, name, kind, inputs=(), at=None, size=SIZE, after=(), attrs=None, workspace=None, fields=None):
        def describe(length):
            return {2: 4, 3: {1: [length]}, 4: "ND", 10: length + 32}

        sources = [self.ops[source] for source in inputs]
        self.ops[name] = {1: name, 2: kind, 21: len(self.ops), 20: 1, 10: attr_entries(attrs or {}),
                          5: [f"{source}:0" for source in inputs] + [f"{source}:-1" for source in after],
                          28: [source[29][0] for source in sources], 33: [source[34][0] for source in sources],
                          29: [] if at is None else [at], 34: [] if at is None else [describe(size)],
                          30: list(workspace or ())[:1], 31: list(workspace or ())[1:], **(fields or {})}
        return self.ops[name]

    def kernel(self, name, inputs, block, stream=0, kind="Op", attrs=None, payload=None, **options):
        """`block` counts in blocks, and need not be whole; None for no output."""
        attrs = {"imply_type": 1, "_kernelname": "k", "tvm_magic": "RT_DEV_BINARY_MAGIC_ELF_AIVEC", **(attrs or {})}
        op = self.op(name, kind, inputs, None if block is None else round(block * self.BLOCK), attrs=attrs, **options)
        op[22] = stream
        args = b"".join(struct.pack("<Q", BASE + offset) for offset in op[28] + op[29] + op[30])
        context = {1: 2, 4: op[21], 6: b"\0\0", 7: 1, 8: [op[21]]}
        args = (payload or {}).get(13, args)
        self.tasks.append({10: stream, 20: {1: context, 11: 1, 12: len(args), 13: args, 17: "k", **(payload or {})}})

    def event(self, producer, source, target):
        """Returns the name of the Recv op, which the consumer is to follow."""
        for kind, task, stream, after in (("Send", RECORD, source, [producer]), ("Recv", WAIT, target, [])):
            op = self.op(f"{kind}_{self.events}", kind, after=after, attrs={"event_id": self.events})
            self.tasks.append({2: task, 10: stream, 11: self.events, 26: {1: op[21], 2: task}})
        self.events += 1
        return op[1]

    def cache(self, action, number, address, length=SIZE):
        self.tasks.append({2: CMO, 44: {1: action, 2: number, 7: 1, 8: 1, 9: length, 10: address}})

    def barrier(self, number):
        self.tasks.append({2: BARRIER, 45: {1: 1, 2: {1: INVALIDATE, 2: number}}})

    def finish(self, inputs, wide=True, **options):
        self.close(inputs, **options)
        return self.file(wide)

    def close(self, inputs, **options):
        """Adds the kernel `y`, which gives the output."""
        self.kernel("y", inputs, self.tail / self.BLOCK + 1, **options)
        self.op("out", "NetOutput", ["y"], fields={24: "y", 25: [0]})

    def file(self, wide=True):
        tasks = encode({10: self.tasks + [{2: END_GRAPH}], 11: self.memory, 14: 1024})
        attrs = {"stream_num": 1 + max((task.get(10, 0) for task in self.tasks), default=0), "event_num": self.events,
                 "tasks": tasks, "task_index_op_name": [""] * (len(self.tasks) + 1),
                 "om_info_list": [1024, 17, 0, len(tasks), 0], **self.attrs}
        graph = {1: "m_0", 6: list(self.ops.values()), 11: attr_entries(self.graph_attrs)}
        return container({MODEL_DEF: encode({1: "m", 2: 2, 7: graph, 11: attr_entries(attrs), 99: "model field"}),
                          WEIGHTS: bytes(512) + bytes(range(256)) * 2,
                          KERNELS: struct.pack("<III", 0x5D776EFD, 1, 4) + b"k\x7fELF",
                          **self.extra, TASK_INFO: tasks}, wide)


def chain(length=4, **options):
    """A chain of kernels in which no tensor reuses another's bytes. `options` go to the kernel `n1`."""
    model = Model(length)
    for at in range(length):
        model.kernel(f"n{at}", [f"n{at - 1}" if at else "x"], at, **(options if at == 1 else {}))
    return model
