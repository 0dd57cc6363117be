"""Builds small ONNX models, and reads what `omc export` makes of them."""

import numpy
from onnx import helper, mapping, numpy_helper

from exporting import ExportTest


def value(name, shape=None, dtype="float32"):
    return helper.make_tensor_value_info(name, mapping.NP_TYPE_TO_TENSOR_TYPE[numpy.dtype(dtype)], shape)


def op(op_type, inputs, outputs, **fields):
    """Inputs and outputs are names with spaces between them, or lists."""
    return helper.make_node(op_type, *(names.split() if isinstance(names, str) else names
                                       for names in (inputs, outputs)), **fields)


def body(nodes, inputs=None, outputs=None, constants=None, **fields):
    """`inputs` maps a name to a shape or to (shape, dtype). By default the last node gives the outputs."""
    return helper.make_graph(
        nodes, "graph",
        [value(name, *(form if isinstance(form, tuple) else (form,))) for name, form in (inputs or {}).items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs or nodes[-1].output if name],
        [numpy_helper.from_array(numpy.asarray(data), name) for name, data in (constants or {}).items()], **fields)


def model(nodes, inputs=None, outputs=None, constants=None, opset=17, functions=(), **fields):
    return helper.make_model(body(nodes, inputs, outputs, constants, **fields), functions=functions,
                             opset_imports=[helper.make_opsetid("", opset)])


def f32(*values):
    return numpy.array(values, "float32")


def tensors(graph):
    """Every tensor of an exported graph, by name."""
    computed = [tensor for node in graph["nodes"] for tensor in node["outputs"]]
    return {tensor["name"]: tensor for tensor in graph.get("inputs", []) + graph.get("constants", []) + computed}


def tasks(graph):
    return [node["op"] for node in graph["nodes"] if not node.get("view")]


class OnnxTest(ExportTest):
    def save(self, proto, name="model.onnx"):
        return self.write(name, proto.SerializeToString())

    def imported(self, proto, *flags):
        return self.export(self.save(proto), *flags)

    def errors(self, source, *flags):
        """The lines of a refusal. `source` is a model or a path."""
        self.assert_refused(self.save(source) if hasattr(source, "graph") else source, "model.onnx: ", flags=flags)
        return self.messages.splitlines()

    def assert_one_error(self, source, *parts, flags=()):
        self.assertEqual(len(self.errors(source, *flags)), 1, self.messages)
        for part in parts:
            self.assertIn(part, self.messages)

    def values(self, graph, name):
        """The elements of a constant in the last export."""
        constant = next(tensor for tensor in graph["constants"] if tensor["name"] == name)
        shape, dtype = constant["shape"], constant["dtype"]
        if "file" in constant:
            return numpy.fromfile(self.folder / "export" / constant["file"], dtype, int(numpy.prod(shape)),
                                  offset=constant.get("offset", 0)).reshape(shape)
        if "fill" in constant:
            return numpy.full(shape, numpy.array(constant["fill"]).astype(dtype))
        return numpy.array(constant["values"], object).astype(dtype).reshape(shape)
