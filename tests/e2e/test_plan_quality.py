"""Pins what the default effort achieves on generated graphs, so that no change to a search makes plans worse unseen.

The searches are deterministic, so the figures are exact. After a change that improves them, write in the new ones.
"""

import sys

from harness import ROOT, OmcTest

sys.path.append(str(ROOT / "scripts"))
from benchmarks import graphs  # noqa: E402


class PlanQuality(OmcTest):
    def figures(self, description, *flags):
        """Modelled microseconds, and bytes of memory."""
        self.omc("compile", self.write("graph.json", description), "--output=model", "--dump=reports",
                 "--launch_us=2", *flags)
        summary = self.read_json("reports/summary.json")
        return round(summary["modelled_us"], 1), summary["memory_size"]

    def test_repeated_branches(self):
        self.assertEqual(self.figures(graphs.inception(100)), (479.4, 1819648))

    def test_a_graph_without_structure(self):
        self.assertEqual(self.figures(graphs.tangle(120)), (429.0, 1127424))

    def test_one_stream(self):
        self.assertEqual(self.figures(graphs.tangle(120), "--parallel_streams=1"), (3271.0, 308224))

    def test_a_memory_cap(self):
        self.assertEqual(self.figures(graphs.tangle(120), "--max_memory=500000"), (722.0, 499712))

    def test_declared_launches(self):
        self.assertEqual(self.figures(graphs.declared_launches(20)), (942.0, 67584))
