"""Writes a small decode step, with the inputs and the names that PyTorch's exporter gives one. See docs/serving.md."""

import sys
from typing import Any

import numpy
import onnx
from onnx import helper, numpy_helper

LAYERS, WORDS, WIDTH = 2, 512, 64

nodes: list[Any] = []
weights: list[Any] = []
random = numpy.random.RandomState(0)


def node(module: str, op: str, inputs: list[str], output: str = "", **attrs: Any) -> str:
    output = output or f"{module}/{op}_output_0"
    nodes.append(helper.make_node(op, inputs, [output], name=f"{module}/{op}", **attrs))
    return output


def weight(module: str, rows: int, columns: int) -> str:
    weights.append(numpy_helper.from_array(random.randn(rows, columns).astype("float16"), f"{module}.weight"))
    return f"{module}.weight"


def linear(module: str, x: str, rows: int = WIDTH, columns: int = WIDTH, output: str = "") -> str:
    return node(module, "MatMul", [x, weight(module, rows, columns)], output)


def layer(number: int, x: str) -> str:
    attention, mlp = f"/model/layers.{number}/self_attn", f"/model/layers.{number}/mlp"
    query = linear(f"{attention}/q_proj", x)
    keys, values = (node(f"{attention}/{kind}_cache", "Concat",
                         [f"past.{number}.{kind}", linear(f"{attention}/{kind[0]}_proj", x)],
                         f"present.{number}.{kind}", axis=1) for kind in ("key", "value"))
    scores = node(f"{attention}/scores", "MatMul", [query, node(attention, "Transpose", [keys], perm=[0, 2, 1])])
    mixed = node(attention, "MatMul", [node(attention, "Softmax", [scores]), values])
    x = node(attention, "Add", [x, linear(f"{attention}/o_proj", mixed)])
    hidden = node(mlp, "Relu", [linear(f"{mlp}/up_proj", x, columns=4 * WIDTH)])
    return node(mlp, "Add", [x, linear(f"{mlp}/down_proj", hidden, rows=4 * WIDTH)])


def caches(prefix: str, length: str) -> list[Any]:
    shape: list[Any] = ["batch", length, WIDTH]
    return [helper.make_tensor_value_info(f"{prefix}.{number}.{kind}", onnx.TensorProto.FLOAT16, shape)
            for number in range(LAYERS) for kind in ("key", "value")]


state = node("/model/embed_tokens", "Gather", [weight("/model/embed_tokens", WORDS, WIDTH), "input_ids"])
for at in range(LAYERS):
    state = layer(at, state)
linear("/lm_head", state, columns=WORDS, output="logits")
tokens = helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, ["batch", 1])
logits = helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT16, ["batch", 1, WORDS])
graph = helper.make_graph(nodes, "decode", [tokens, *caches("past", "past")], [logits, *caches("present", "total")],
                          weights)
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), sys.argv[1])
