"""Stores weights as atc does, with NumPy and no help from omc, and builds small files around them.

Run it to write the manual's example in testdata/refit again.
"""

from dataclasses import dataclass, field
from math import lcm
from pathlib import Path

import numpy

from atc_like import BASE, PREFETCH, WEIGHTS, Model, Parsed, attr_entries
from onnx_models import model, op

DTYPES = {"float32": 1, "float16": 2, "int8": 3, "int32": 7}


def padded(array, *multiples):
    """With zeros up to a multiple along each of the last axes."""
    multiples = (1,) * (array.ndim - len(multiples)) + multiples
    return numpy.pad(array, [(0, -size % multiple) for size, multiple in zip(array.shape, multiples)])


def nc1hwc0(image, c0=16):
    n, _, h, w = image.shape
    return padded(image, c0, 1, 1).reshape(n, -1, c0, h, w).transpose(0, 1, 3, 4, 2)


def fractal_z(weight, groups=1, c0=16):
    n, c, h, w = weight.shape
    m = n // groups
    e = min(groups, lcm(lcm(c, c0) // c, lcm(m, 16) // m))
    tiles = numpy.zeros((-(-groups // e), e * m, e * c, h, w), weight.dtype)
    for group in range(groups):
        at = group % e
        tiles[group // e, at * m:(at + 1) * m, at * c:(at + 1) * c] = weight[group * m:(group + 1) * m]
    tiles = padded(tiles, 16, c0, 1, 1)
    count, rows = tiles.shape[:2]
    return tiles.reshape(count, rows, -1, c0, h, w).transpose(0, 2, 4, 5, 1, 3).reshape(-1, rows // 16, 16, c0)


def fractal_nz(matrix):
    whole = padded(matrix, 16, 16)
    return numpy.moveaxis(whole.reshape(*whole.shape[:-2], whole.shape[-2] // 16, 16, -1, 16), -2, -4)


def fractal_z_c04(weight):
    return fractal_nz(padded(weight.transpose(0, 2, 3, 1), 4).reshape(len(weight), -1))


def c1hwncoc0(weight):
    blocks = nc1hwc0(weight).transpose(1, 2, 3, 0, 4)
    return numpy.where(numpy.eye(16, dtype=bool), blocks[..., None], numpy.zeros((), weight.dtype))


@dataclass
class Stored:
    """A constant: its stored array, and what its descriptor says."""
    array: numpy.ndarray
    layout: str
    origin_shape: tuple
    origin_format: str = "NCHW"
    attrs: dict = field(default_factory=dict)

    def descriptor(self, offset=0):
        attrs = {"origin_shape": list(self.origin_shape), "origin_format": self.origin_format, **self.attrs}
        return {2: DTYPES[self.array.dtype.name], 3: {1: list(self.array.shape)}, 4: self.layout,
                5: attr_entries(attrs), 10: self.array.nbytes + 32, 18: offset}


def half(array):
    return numpy.asarray(array).astype("float16")


def flat(array):
    return Stored(half(array), "ND", numpy.shape(array), "ND")


def channels(vector):
    return Stored(nc1hwc0(half(vector).reshape(1, -1, 1, 1)), "NC1HWC0", vector.shape)


def filters(weight, groups=1):
    return Stored(fractal_z(half(weight), groups), "FRACTAL_Z" + f":{groups}" * (groups > 1), weight.shape)


def matrix(weight):
    return Stored(fractal_nz(half(weight)), "FRACTAL_NZ", weight.shape, "ND")


def factor(scale, variance, epsilon=1e-5):
    return scale / numpy.sqrt(variance + numpy.float32(epsilon))


class Compiled(Model):
    """A chain of kernels that read constants. Equal constants are merged, unless `merge` keeps their ops apart."""

    def __init__(self, kernels, merge=True, prefetch=False):
        """`kernels` maps an op's name to the nodes that it lists, or None for no list, and then its constants."""
        super().__init__(len(kernels))
        self.weights, self.offsets, self.merge = bytearray(512), {}, merge
        last = "x"
        for block, (name, (nodes, *constants)) in enumerate(kernels.items()):
            sources = [self.constant(stored) for stored in constants]
            offsets = [self.offsets[stored.array.tobytes()] for stored in constants]
            for stored, offset in zip(constants * prefetch, offsets):
                self.cache(PREFETCH, len(self.tasks), BASE + self.memory + offset, stored.array.nbytes)
            self.kernel(name, [last], block, attrs={} if nodes is None else {"_datadump_original_op_names": nodes})
            reader = self.ops[name]
            for port, source in enumerate(sources, 1):
                self.ops[source][26].append(name)
                self.ops[source][27].append(port)
            reader[5] += [f"{source}:0" for source in sources]
            reader[28] += offsets
            reader[33] += [stored.descriptor(offset) for stored, offset in zip(constants, offsets)]
            reader.update({24: [last, *sources], 25: [0] * (1 + len(sources)), 32: [0] + [1] * len(sources)})
            addresses = [reader[28][0], *(self.memory + offset for offset in offsets), *reader[29]]
            args = (BASE + numpy.array(addresses, "<u8")).tobytes()
            self.tasks[-1][20].update({12: len(args), 13: args})
            last = name
        self.attrs["weight_size"] = len(self.weights)
        self.extra[WEIGHTS] = self.weights
        self.last = last

    def constant(self, stored):
        data = stored.array.tobytes()
        if data not in self.offsets:
            self.offsets[data] = len(self.weights)
            self.weights += data + bytes(32 + -(len(data) + 32) % 512)
        offset = self.offsets[data]
        name = f"dynamic_const_{offset if self.merge else len(self.ops)}"
        if name not in self.ops:
            value = {12: {1: {**stored.descriptor(offset), 11: len(data)}}}
            self.op(name, "Const", attrs={"value": value}, fields={26: [], 27: [], 29: [0], 34: [stored.descriptor()]})
        return name

    def built(self, wide=True):
        return self.finish([self.last], wide)


def constants_read(data, name):
    """The bytes that the op finds at its constant inputs, by the offsets that the loader uses."""
    parsed = Parsed(data)
    found = []
    for desc in parsed.ops[name].children(33)[1:]:
        found.append(parsed.partitions[WEIGHTS][desc.number(18):desc.number(18) + desc.number(10) - 32])
    return found


def example(trained, ceiling=6):
    """A small network, and a stand-in for what atc makes of it. Before training two of its biases are equal."""
    def numbers(*shape):
        steps = numpy.arange(numpy.prod(shape), dtype="float32").reshape(shape)
        return (steps * (7 if trained else 5) + len(shape)) % 31 / numpy.float32(32)

    zeros = numpy.zeros(8, "float32")
    t = {"stem.weight": numbers(8, 3, 3, 3), "norm.weight": numbers(8), "norm.bias": numbers(8) - 1,
         "norm.mean": numbers(8) / 2, "norm.var": numbers(8) + 1,
         "low": numpy.float32(0), "high": numpy.float32(ceiling),
         "depthwise.weight": numbers(8, 1, 3, 3), "depthwise.bias": numbers(8) if trained else zeros,
         "head.weight": numbers(8, 8, 1, 1), "head.bias": -numbers(8) if trained else zeros}
    source = model([op("Conv", "x stem.weight", "a", name="stem"),
                    op("BatchNormalization", "a norm.weight norm.bias norm.mean norm.var", "b", name="norm"),
                    op("Clip", "b low high", "c", name="clip"),
                    op("Conv", "c depthwise.weight depthwise.bias", "d", name="depthwise", group=8),
                    op("Conv", "d head.weight head.bias", "scores", name="head")], {"x": [1, 3, 16, 16]}, constants=t)
    k = factor(t["norm.weight"], t["norm.var"])
    return source, {"stemclip": (["stem", "norm", "clip"], filters(t["stem.weight"] * k[:, None, None, None]),
                                 flat(t["norm.bias"] - t["norm.mean"] * k), flat(t["low"]), flat(t["high"])),
                    "depthwise": (None, filters(t["depthwise.weight"], 8), flat(t["depthwise.bias"])),
                    "head": (None, filters(t["head.weight"]), flat(t["head.bias"]))}


if __name__ == "__main__":
    folder = Path(__file__).resolve().parents[2] / "testdata/refit"
    folder.mkdir(exist_ok=True)
    (folder / "model.om").write_bytes(Compiled(example(False)[1]).built())
    for stem, options in {"old": (False,), "new": (True,), "new_clip": (True, 4)}.items():
        (folder / f"{stem}.onnx").write_bytes(example(*options)[0].SerializeToString())
