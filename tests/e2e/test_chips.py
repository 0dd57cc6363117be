"""Chips by other names, and chips of which omc has no figures."""

from atc_like import chain
from harness import OmcTest, graph, node


class Chips(OmcTest):
    def foreign(self, chip):
        model = chain(2)
        model.attrs["soc_version"] = chip
        self.write("atc.om", model.finish(["n1"]))

    def test_the_910a_under_its_short_name(self):
        self.compile(graph([node("a", ["x"])], soc_version="Ascend910"), "--soc_version=Ascend910A")
        self.assertEqual(self.read_json("model/summary.json")["soc_version"], "Ascend910A")
        self.foreign("Ascend910")
        self.assertNotIn("assumes", self.compile("atc.om", "--soc_version=Ascend910A").stderr)
        self.assertIn("its kernels are for the Ascend910,", self.refusal("atc.om", "--soc_version=Ascend910B"))

    def test_each_command_that_models_a_chip_says_what_it_assumed(self):
        for chip, stand_in in (("OPTG", "Ascend310:"), ("Ascend910B7", "Ascend910B1:")):
            self.foreign(chip)
            for command in (["compile", "--output=again"], ["dump"], ["diff", "atc.om"], ["view", "--output=page.html"],
                            ["replay", "--output=replay"], ["explain"], ["verify", "--max_us=1000"]):
                warnings = self.omc(command[0], "atc.om", *command[1:]).stderr
                self.assertEqual(warnings.count(f"chip '{chip}', so it assumes those of the {stand_in}"), 1, command)
        self.assertIn("'OPTG', so it assumes", self.compile(graph([node("a", ["x"])]), "--soc_version=OPTG").stderr)
