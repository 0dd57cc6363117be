"""A node remembers the nodes of the model that it was made from, and its PyTorch module."""

from onnx import StringStringEntryProto, helper

from onnx_models import OnnxTest, model, op


def with_name_scopes(node, *scopes):
    """Adds NodeProto.metadata_props, field 9, which is newer than Debian's onnx."""
    entry = StringStringEntryProto(key="pkg.torch.onnx.name_scopes", value=repr(list(scopes))).SerializeToString()
    node.MergeFromString(bytes([9 << 3 | 2, len(entry)]) + entry)
    return node


def provenance(graph):
    return {node["name"]: (node.get("sources", []), node.get("module_path", "")) for node in graph["nodes"]}


class Provenance(OnnxTest):
    def test_it_survives_export_and_compile(self):
        twice = helper.make_function("local", "Twice", ["in"], ["out"],
                                     [op("Relu", "in", "mid", name="first"),
                                      op("Relu", "mid", "out", name="/own/Relu")], [helper.make_opsetid("", 17)])
        proto = model([
            op("Relu", "x", "a", name="/stage4/stage4.0/branches.0/branches.0.1/act/Relu"),
            with_name_scopes(op("Relu", "a", "b", name="/ignored/Relu"), "", "layers.2", "layers.2.mlp", "relu_7"),
            with_name_scopes(op("Relu", "b", "c", name="in_the_root"), "", "relu_8"),
            op("Relu", "c", "d", name="tensorflow/style/Relu"),
            op("Twice", "d", "e", name="/head/Twice", domain="local"),
        ], {"x": [4]}, functions=[twice])
        expected = {
            "/stage4/stage4.0/branches.0/branches.0.1/act/Relu": ([], "stage4.0.branches.0.1.act"),
            "/ignored/Relu": ([], "layers.2.mlp"),
            "in_the_root": ([], ""),
            "tensorflow/style/Relu": ([], ""),
            "/head/Twice/first": (["/head/Twice"], "head"),
            "/head/Twice//own/Relu": (["/head/Twice"], "own"),
        }
        exported = self.imported(proto)
        self.assertEqual(provenance(exported), expected)
        self.assert_matches_schema(exported, "graph.schema.json")
        self.compile(exported)
        self.assertEqual(provenance(self.export("model.om")), expected)
