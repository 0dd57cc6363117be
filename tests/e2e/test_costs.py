"""Estimated and measured costs. The figures are for the Ascend910B1, whose memory delivers 1,421 GB/s."""

from harness import graph, node, tensor
from onnx_models import OnnxTest, model, op

MIB = 1 << 20
HEAD = "Op Name,Task Duration(us)"


def half(*shape):
    return list(shape), "float16"


def unpriced(name, inputs, **fields):
    return {key: value for key, value in node(name, inputs, **fields).items() if key != "cost_us"}


class CostTest(OnnxTest):
    def summary(self, source, *flags):
        self.messages = self.compile(source, *flags).stderr
        return self.read_json("model/summary.json")


class Estimates(CostTest):
    def blocks(self, *flags):
        nodes = [op("Relu", "tiny", "a"), op("Relu", "small", "b"), op("Relu", "large", "c"),
                 op("MatMul", "large large", "d")]
        inputs = {"tiny": [8], "small": [5000], "large": [1024, 1024]}
        return [each["block_dim"] for each in self.imported(model(nodes, inputs, "abcd"), *flags)["nodes"]]

    def test_a_block_for_each_4_kib_within_the_limit_on_cores(self):
        self.assertEqual(self.blocks(), [1, 5, 48, 24])
        self.assertEqual(self.blocks("--aicore_num=8|4"), [1, 4, 4, 8])
        self.assertEqual(self.blocks("--aicore_num=8"), [1, 5, 16, 8])
        self.assertEqual(self.blocks("--aicore_num=100|0"), [1, 5, 48, 24])
        self.assertEqual(self.blocks("--aicore_num=8", "--soc_version=Ascend910A"), [1, 5, 8, 8])
        self.assert_refused(graph([node("a", ["x"])]), "8|16", flags=["--aicore_num=many"])
        self.export(graph([node("a", ["x"])]), "--aicore_num=8")
        self.assertIn("ignoring --aicore_num", self.messages)

    def test_kernels_that_stream_from_memory_gain_nothing_side_by_side(self):
        def gain(side):
            nodes = [op("MatMul", "x w", "y"), op("Relu", "a", "b")]
            inputs = {"x": half(16, side), "w": half(side, 2 * side), "a": half(side, side)}
            summary = self.summary(self.save(model(nodes, inputs, "yb"), "two.onnx"))
            self.assertGreaterEqual(summary["modelled_us"], summary["lower_bound_us"])
            return summary["one_stream_us"] / summary["modelled_us"]

        self.assertEqual(gain(16384), 1)
        self.assertGreater(gain(4096), 1.7)  # these fit in the L2 cache

    def test_a_stated_cost_takes_bandwidth_only_with_a_stated_traffic(self):
        free = ("--launch_us=0", "--event_us=0")

        def modelled(**fields):
            nodes = [node("a", ["x"], core="aic", cost_us=1000, **fields), node("b", ["x"], cost_us=1000, **fields)]
            time = self.summary(graph(nodes, ["a", "b"]), *free)["modelled_us"]
            self.assertEqual(self.summary(self.folder / "model.om", *free)["modelled_us"], time)
            return time

        self.assertEqual([modelled(), modelled(memory_traffic=710_000_000), modelled(memory_traffic=730_000_000)],
                         [1000, 1000, 2000])

    def test_weights_come_from_memory_if_the_model_has_more_than_the_cache_holds(self):
        def traffic(layers):
            weights = [dict(tensor(f"w{at}", [64 * MIB], "uint8"), fill=at) for at in range(layers)]
            nodes = [unpriced(f"n{at}", ["x", f"w{at}"]) for at in range(layers)]
            return self.export(graph(nodes, constants=weights))["nodes"][-1].get("memory_traffic", 0)

        self.assertEqual([traffic(2), traffic(4)], [0, 64 * MIB])

    def test_an_aliased_update_costs_what_it_touches(self):
        def cost(inputs, **fields):
            update = unpriced("new", inputs, shape=[256 * MIB], block_dim=48, **fields)
            exported = self.export(graph([update], inputs=[tensor("cache", [256 * MIB]), tensor("row")]))
            return exported["nodes"][0]["cost_us"]

        self.assertLess(cost(["cache", "row"], alias=[[0, 0]]), 3)
        self.assertGreater(cost(["cache", "row"]), 800)
        self.assertGreater(cost(["cache"], alias=[[0, 0]]), 800)

    def test_a_launch_costs_what_the_buffers_that_it_names_cost(self):
        launches = [{"block_dim": 48, "args": "{i_instance1*}{ws0*}{i_instance1*}"},
                    {"block_dim": 48, "args": "{ws0*}{o_instance0*}", "reads": ["ws0"]},
                    {"block_dim": 48, "args": "{i_instance*}{ws*}"}]
        made = unpriced("n", ["x", "", "w"], workspaces=[1024], launches=launches)
        exported = self.export(graph([made], inputs=[tensor("x"), tensor("w", [1279_000_000], "uint8")]))
        self.assertEqual([round(launch["cost_us"]) for launch in exported["nodes"][0]["launches"]], [1002, 2, 1002])

    def test_the_launch_follows_the_chip(self):
        one = graph([node("a", ["x"])])
        self.assertEqual([self.summary(one, *flags)["modelled_us"]
                          for flags in ([], ["--soc_version=Ascend310P3"], ["--launch_us=5"])], [21, 22, 25])


class Profiles(CostTest):
    CHAIN = [node("a", ["x"], super_kernel="s"), node("b", ["a"], super_kernel="s")]

    def profile(self, *rows):
        return f"--profile={self.write('p.csv', chr(10).join(rows))}"

    def modelled(self, description, *rows, flags=()):
        """The time must be the same whether the profile is applied to the description or to its file."""
        self.summary(description, *flags)
        self.write("plain.om", (self.folder / "model.om").read_bytes())
        self.omc("replay", "plain.om", self.profile(*rows), "--output=run")
        time = self.summary(description, self.profile(*rows), *flags)["modelled_us"]
        self.assertAlmostEqual(self.read_json("run/replay.json")["launches"][0]["modelled_us"], time, 3)
        return round(time, 3)

    def test_a_measured_time_includes_the_launch(self):
        one = graph([node("a", ["x"])])
        for flags in ([], ["--launch_us=5"], ["--soc_version=Ascend310"]):
            self.assertEqual(self.modelled(one, HEAD, "a,12.9", flags=flags), 12.9)
        self.assertEqual(self.modelled(one, HEAD, "a,0.5"), 1)
        three = graph([unpriced("a", ["x"], launches=[{"args": "{o_instance0*}"}] * 3)])
        self.assertEqual(self.modelled(three, HEAD, "a,10", "a,20", "a,30"), 60)

    def test_a_super_kernel_has_its_own_row(self):
        self.assertEqual(self.modelled(graph(self.CHAIN), HEAD, "sk_s_start_a_end_b,400", "a,7"), 400)
        captured = ("sk_12_s_start_add_3f2a_end_mul_77c1,300", "sk_scope_kernel_begin,1", "sk_3_s2_start_x_end_y,9")
        self.assertEqual(self.modelled(graph(self.CHAIN), HEAD, *captured), 300)
        self.assertEqual(self.modelled(graph(self.CHAIN), HEAD, "a,11", "b,21"), 31)

    def test_each_piece_of_a_split_scope_has_its_own_row(self):
        rest = [node("c", ["b"], super_kernel="s", fusable=False), node("d", ["c"], super_kernel="s"),
                node("e", ["d"], super_kernel="s")]
        rows = ("sk_s_start_a_end_b,100", "c,20", "sk_s_start_d_end_e,3")
        self.assertEqual(self.modelled(graph(self.CHAIN + rest), HEAD, *rows), 123)

    def test_kernel_details_and_the_cores_of_mix_kernels(self):
        cases = [("MIX_AIC,20,0", (20, "1:0")), ("MIX_AIC,20,20", (20, "1:1")), ("MIX_AIC,20,40", (20, "1:2")),
                 ("MIX_AIV,8,0", (8, "0:1")), ("MIX_AIV,8,4", (4, "1:2")), ("MIX_AIC,0,N/A", (1, "1:2"))]
        for head in ("Name,Duration(us),Accelerator Core,Block Dim,Mix Block Dim",
                     HEAD + ",Task Type,Block Num,Mix Block Num"):
            flag = self.profile(head, *(f"n{at},31,{cells}" for at, (cells, _) in enumerate(cases)))
            nodes = self.export(graph([node(f"n{at}", ["x"]) for at in range(len(cases))]), flag)["nodes"]
            self.assertEqual([(each["core"], each["cost_us"], each["block_dim"], each.get("ratio", "1:2"))
                              for each in nodes], [("mix", 30, *held) for _, held in cases])

    def test_rows_that_match_several_nodes_by_their_last_part(self):
        nodes = [node("l0/add", ["x"]), node("l1/add", ["l0/add"]), node("l1/mul", ["l1/add"])]
        self.summary(graph(nodes), self.profile(HEAD, "add,5", "mul,5"))
        self.assertRegex(self.messages, "rows of 'add' match 2 nodes .*'l0/add', 'l1/add'")
        self.assertNotIn("'mul'", self.messages)
        self.summary(graph(nodes), self.profile(HEAD, "add,5", "l1/add,5", "mul,5"))
        self.assertNotIn("p.csv", self.messages)

    def test_a_row_that_is_cut_off_is_left_out(self):
        for last in ("a,9", 'a,9,"1,2'):
            self.assertEqual(self.modelled(graph([node("a", ["x"])]), HEAD + ",Shapes", "a,900,1", last), 900)
            self.assertIn("cut off in the middle of row 3", self.messages)
