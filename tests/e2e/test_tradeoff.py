"""Time and memory are planned together. The yardsticks are the plans that a person would write by hand."""

import sys

from harness import ROOT, OmcTest

sys.path.append(str(ROOT / "scripts"))
from benchmarks import graphs  # noqa: E402


class Tradeoff(OmcTest):
    def figures(self, description, *flags):
        """Modelled microseconds, and bytes of memory."""
        self.omc("compile", self.write("graph.json", description), "--output=model", "--dump=reports", "--launch_us=2",
                 *flags)
        summary = self.read_json("reports/summary.json")
        return summary["modelled_us"], summary["memory_size"]

    def assert_is_as_good_as(self, description, by_hand, most_memory=1.1):
        best_time, best_size = self.figures(by_hand, "--effort=fast")
        for flags in ([], ["--effort=fast"], ["--effort=fast", f"--max_memory={best_size}"]):
            with self.subTest(flags):
                time, size = self.figures(description, *flags)
                self.assertLessEqual(time, 1.01 * best_time)
                self.assertLessEqual(size, most_memory * best_size)

    def test_experts_take_turns_on_the_streams(self):
        by_hand = graphs.experts(64)
        for at, node in enumerate(by_hand["nodes"]):
            node["stream"] = f"turn{at // 3 % 8}"
            if at % 3 == 0 and 24 <= at < 192:
                node["after"] = [f"down0/{at // 3 - 8}"]
        self.assert_is_as_good_as(graphs.experts(64), by_hand)

    def test_weights_are_unpacked_into_a_double_buffer(self):
        by_hand = graphs.unpacked_weights(100)
        for at, node in enumerate(by_hand["nodes"]):
            node["stream"] = "cube" if at % 2 else "vector"
            if at % 2 == 0 and at >= 4:
                node["after"] = [f"layer{at // 2 - 2}"]
        # Four buffers need half the events of two, which may be worth their memory.
        self.assert_is_as_good_as(graphs.unpacked_weights(100), by_hand, most_memory=2)

    def test_a_third_less_memory_costs_time(self):
        cases = [(description, "fast") for description in (graphs.experts(40), graphs.training(50), graphs.tangle(200))]
        for description, effort in cases + [(graphs.training(50), "normal")]:
            with self.subTest(description["name"], effort=effort):
                time, size = self.figures(description, f"--effort={effort}")
                capped_time, _ = self.figures(description, f"--effort={effort}", f"--max_memory={size * 7 // 10}")
                self.assertGreater(capped_time, 1.005 * time)

    def test_a_leaner_plan_never_breaks_the_cap_on_events(self):
        for events in (2, 6):
            time, _ = self.figures(graphs.training(30), "--effort=fast", f"--max_events={events}")
            summary = self.read_json("reports/summary.json")
            self.assertLessEqual(summary["event_num"], events)
            self.assertLessEqual(time, summary["one_stream_us"])

    def test_each_gradient_is_used_at_once_whatever_the_order_of_the_file(self):
        cap = (8 << 20) + 103 * (65 << 10)  # one gradient, and all activations
        _, size = self.figures(graphs.training(100), "--effort=fast", f"--max_memory={cap}")
        self.assertGreater(size, 8 << 20)

    def test_a_deep_model_needs_no_more_memory_than_one_of_its_layers(self):
        one, deep = (self.figures(graphs.experts(256, layers), "--effort=fast")[1] for layers in (1, 5))
        self.assertLess(deep, 1.05 * one)

    def test_under_one_cap_a_layer_takes_as_long_in_a_deep_model(self):
        shallow, deep = (self.figures(graphs.experts(128, layers), "--effort=fast", f"--max_memory={21 << 20}")[0]
                         / layers for layers in (2, 12))
        self.assertLess(deep, 1.05 * shallow)
        self.assertLess(deep, 0.35 * 128 * 36)  # of the time on one stream; the cap has room for four experts
