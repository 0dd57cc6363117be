"""Inputs with AIPP, whose bytes are not those of their shape."""

import json

import numpy

from atc_like import Model, attr_entries
from harness import OmcTest

SETTINGS = {"input_format": 1, "aipp_mode": 1, "src_image_size_w": 64, "csc_switch": True, "crop": False}


def image_model(size=4096):
    """The shape of `x`, and its reader's descriptor, reach over the output and past the memory."""
    model = Model(1)
    model.ops["x"][10] += attr_entries({"aipp": {10: {2: attr_entries(SETTINGS)}}})
    model.ops["x"][34] = [{2: 4, 3: {1: [1, 64, 64, 3]}, 4: "NHWC", 10: size}]
    model.kernel("convert", ["x"], 0)
    model.ops["convert"][33] = [{2: 4, 3: {1: [1, 64, 64, 3]}, 4: "NHWC", 10: 12320}]
    return model.finish(["convert"])


class ImageInputs(OmcTest):
    def test_an_input_has_the_bytes_of_its_descriptor(self):
        self.write("image.om", image_model())
        self.omc("verify", "image.om")
        self.omc("replay", "image.om", "--orders=2", "--output=replay")
        self.omc("compile", "image.om", "--output=again")
        self.assertIn("4096 B at offset", self.omc("dump", "again.om").stdout.split("outputs")[0])
        self.write("large.om", image_model(12288))
        self.assertIn("ends past the memory_size", self.omc("verify", "large.om", status=1).stdout)
        self.assertRegex(self.omc("diff", "image.om", "large.om", status=1).stdout, "input 0.*4096 bytes.*12288 bytes")

    def test_replay_takes_a_raw_image_as_flat_bytes(self):
        self.write("image.om", image_model())
        numpy.save(self.folder / "shaped.npy", numpy.zeros((1, 64, 64, 3), "uint8"))
        self.assertIn("is uint8[4096]",
                      self.omc("replay", "image.om", "--input=x=shaped.npy", "--output=replay", status=2).stderr)

    def test_dump_shows_bytes_and_settings(self):
        self.write("image.om", image_model())
        self.assertIn("  x  uint8[1, 64, 64, 3]  4096 B at offset 4608\n"
                      "    AIPP aipp_mode=static csc_switch=true input_format=YUV420SP_U8 src_image_size_w=64\n",
                      self.omc("dump", "image.om").stdout)
        dump = json.loads(self.omc("dump", "image.om", "--format=json").stdout)
        self.assert_matches_schema(dump, "tasks.schema.json")
        self.assertEqual(dump["inputs"][0]["aipp"], {**SETTINGS, "aipp_mode": "static", "input_format": "YUV420SP_U8"})
        self.assertEqual([tensor["bytes"] for tensor in dump["inputs"] + dump["outputs"]], [4096, 4096])
