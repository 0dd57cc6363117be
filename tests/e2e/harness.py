"""Runs the built omc in a scratch folder, as a user would."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OMC_BUILD", ROOT / "build")).resolve()
OMC = BUILD / "omc"
TESTDATA = ROOT / "testdata"


def tensor(name, shape=(16, 16), dtype="float16"):
    return {"name": name, "dtype": dtype, "shape": list(shape)}


def node(name, inputs, shape=(16, 16), **fields):
    """A node with one output, which is named like the node."""
    return {"name": name, "op": "Op", "inputs": list(inputs), "outputs": [tensor(name, shape)], "cost_us": 20, **fields}


def graph(nodes, outputs=None, **fields):
    """A description with the one input `x`; the last node gives the output."""
    return {"omc_graph": 1, "name": "test", "inputs": [tensor("x")], "nodes": nodes,
            "outputs": outputs or [nodes[-1]["outputs"][0]["name"]], **fields}


class OmcTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="omc test ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, name, content):
        """Writes bytes, text, or anything else as JSON."""
        if not isinstance(content, (bytes, str)):
            content = json.dumps(content)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read_json(self, name):
        return json.loads((self.folder / name).read_bytes())

    def omc(self, *words, status=0, **options):
        done = subprocess.run([OMC, *map(str, words)], cwd=self.folder, capture_output=True, text=True,
                              errors="replace", timeout=300, **options)
        allowed = (0, 1) if status is None else status if isinstance(status, tuple) else (status,)
        self.assertIn(done.returncode, allowed, done.stderr + done.stdout)
        return done

    def compile(self, description, *flags, name="model", status=0):
        """Writes NAME.om and the reports in NAME/. `description` is a dict or a path."""
        source = self.write(f"{name}.json", description) if isinstance(description, dict) else description
        return self.omc("compile", source, f"--output={name}", f"--dump={name}", "--effort=fast", *flags, status=status)

    def refusal(self, description, *flags):
        """The message of a compile that must exit 2 and write nothing."""
        message = self.compile(description, *flags, name="refused", status=2).stderr
        self.assertEqual([path.name for path in self.folder.glob("refused*") if path.suffix != ".json"], [])
        return message

    def assert_matches_schema(self, document, schema):
        import jsonschema
        jsonschema.validate(document, json.loads((ROOT / "schemas" / schema).read_bytes()))
