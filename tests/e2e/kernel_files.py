"""Small kernel binaries with their metadata, and a reader for what the .om then says of them."""

import struct

from atc_like import Parsed
from exporting import ExportTest
from harness import graph
from task_edits import decode, encode
from task_list import TaskListTest

ASCEND_MACHINE = 0x1029
GLOBAL_FUNCTION = 0x12
SCHEDULE_MODE = 21  # a field of a KERNEL task's payload
MIX = {"coreType": "MIX", "magic": "RT_DEV_BINARY_MAGIC_ELF"}


def ascend_elf(*symbols, machine=ASCEND_MACHINE, info=GLOBAL_FUNCTION, sections=None):
    """A relocatable ELF file with these functions and no real code. `sections` maps further names to their bytes."""
    names = bytearray(1)

    def name_of(text):
        names.extend(text.encode() + b"\0")
        return len(names) - len(text.encode()) - 1

    table = bytes(24) + b"".join(struct.pack("<IBBHQQ", name_of(symbol), info, 0, 3, 0, 4) for symbol in symbols)
    parts = [(name_of(".strtab"), 3, names), (name_of(".symtab"), 2, table), (name_of(".text"), 1, bytes(8))]
    parts += [(name_of(name), 1, data) for name, data in (sections or {}).items()]
    body, headers = b"", bytes(64)
    for name, kind, data in parts:
        link, entry_size = (1, 24) if kind == 2 else (0, 0)
        headers += struct.pack("<IIQQQQIIQQ", name, kind, 0, 0, 64 + len(body), len(data), link, link, 1, entry_size)
        body += data + bytes(-len(data) % 8)
    head = struct.pack("<HHIQQQIHHHHHH", 1, machine, 1, 0, 0, 64 + len(body), 0, 64, 0, 0, 64, len(parts) + 1, 1)
    return b"\x7fELF\2\1\1".ljust(16, b"\0") + head + body + headers


def without_batch_mode(tasks, only=None):
    """An edit for `with_tasks`, which clears the mode of every kernel task, or of those at the positions `only`."""
    for at, task in enumerate(task for task in tasks if 20 in task):
        if only is None or at in only:
            task[20] = encode(field for field in decode(task[20]) if field[0] != SCHEDULE_MODE)
    return tasks


class KernelFileTest(TaskListTest, ExportTest):
    def with_kernel(self, nodes, outputs=None, symbols=("k",), **keys):
        """A description in which the kernel `Op` is a vector kernel whose metadata has these further keys."""
        self.write("k.o", ascend_elf(*symbols))
        self.write("k.json", {"binFileName": "k", "kernelName": "k", "magic": "RT_DEV_BINARY_MAGIC_ELF_AIVEC",
                              "coreType": "VectorCore", "blockDim": 8, **keys})
        return graph(nodes, outputs, kernels={"Op": {"meta": "k.json"}})

    def model_bytes(self, name="model"):
        return (self.folder / f"{name}.om").read_bytes()

    def parsed(self):
        return Parsed(self.model_bytes())

    def attrs_of(self, op):
        """The strings, integers, flags and integer lists among the attributes that the file has for an op."""
        def plain(value):
            return value.child(1).numbers(3) if value.fields[1] else value.text(2) or value.number(3) or value.number(5)

        return {name: plain(value) for name, value in self.parsed().ops[op].attrs(10).items()}

    def modes(self):
        """The schedule mode of each kernel task, as the loader reads it."""
        return [task.child(20).number(SCHEDULE_MODE) + task.child(40).number(19)
                for task in self.parsed().tasks if task.fields[20] or task.fields[40]]

    def assert_survives(self, *sources):
        """Compiling model.om, the description's export and the file's export all give model.om again."""
        for source in sources or ("model.om", "model.json"):
            self.export(self.folder / source, *self.chip_flags())
            self.assert_matches_schema(self.read_json("export/graph.json"), "graph.schema.json")
            for again in ["export/graph.json"] + [source] * source.endswith(".om"):
                self.compile(self.folder / again, name="again")
                self.assertEqual(self.model_bytes("again"), self.model_bytes(), again)

    def chip_flags(self):
        return [f"--soc_version={self.read_json('model/tasks.json')['soc_version']}"]
