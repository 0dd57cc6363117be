"""`omc verify` on the files of several ranks."""

import json
import random
import struct

from atc_like import Model
from harness import OmcTest, graph, node, tensor
from test_branches import branching, choice


def meets(name, group="tp", shape=(16, 16), **fields):
    return node(name, ["x"], shape, collective=group, **fields)


def in_turn(*nodes):
    """The nodes, each after the one before it."""
    return [nodes[0], *(dict(later, after=[earlier["name"]]) for earlier, later in zip(nodes, nodes[1:]))]


class RanksTest(OmcTest):
    def compiled(self, description):
        name = f"rank{len(list(self.folder.glob('*.om')))}"
        self.compile(description, name=name)
        return f"{name}.om"

    def rank(self, nodes):
        return self.compiled(graph(list(nodes), [entry["name"] for entry in nodes]))

    def verdict(self, *files, status):
        """The text, after a check that the JSON says the same."""
        self.report = json.loads(self.omc("verify", *files, "--format=json", status=status).stdout)
        self.assert_matches_schema(self.report, "verify.schema.json")
        self.assertEqual(self.report["result"], {0: "verified", 1: "problems", 3: "unchecked"}[status])
        self.assertEqual([entry["file"] for entry in self.report["ranks"]], list(files))
        return self.omc("verify", *files, status=status).stdout


class Agreement(RanksTest):
    def test_costs_names_and_other_work_may_differ(self):
        first = self.rank([meets("a"), meets("b", shape=[64]), meets("c", "dp")])
        second = self.rank([node("extra", ["x"]), meets("r", "dp"), meets("p", cost_us=900), meets("q", shape=[8, 8])])
        self.assertIn("verified: they agree on 3 collectives in 2 groups", self.verdict(first, second, status=0))

    def test_where_they_part(self):
        first = self.rank([meets("a"), meets("b"), meets("c")])
        for nodes, cause in [
            ([meets("a"), meets("b", shape=[4]), meets("c")], "at collective 1; .*'b'.* 256 float16, but .* 4 float16"),
            ([meets("a"), meets("c"), meets("b")], "at collective 1; rank 0 runs 'b'.*, but rank 2 runs 'c'"),
            ([meets("a", op="Other"), meets("b"), meets("c")], "at collective 0; .*Op of .*Other of"),
            ([meets("a"), meets("b"), meets("c", attrs={"reduction": "max"})], "at collective 2; .*reduction 'max'"),
            ([meets("a"), meets("b")], "rank 2 has 2 collectives there, so 'c' .* of rank 0 waits"),
            ([meets(name, "TP") for name in "abc"], "group 'TP': only rank 2 has it"),
        ]:
            self.assertRegex(self.verdict(first, first, self.rank(nodes), status=1), "collective: .*" + cause)
        self.assertEqual([(task["rank"], task["op"]) for task in self.report["findings"][0]["tasks"]], [(2, "a")])

    def test_only_the_group_of_all_ranks_must_be_in_every_file(self):
        idle = self.rank([node("a", ["x"])])
        some, world = self.rank([meets("a")]), self.rank([meets("a", "hccl_world_group")])
        self.verdict(some, idle, some, status=0)
        self.assertIn("rank 1 has 0 collectives", self.verdict(world, idle, world, status=1))
        self.assertIn("no file has a collective", self.verdict(idle, idle, status=0))

    def test_each_file_is_verified_too(self):
        rank = self.rank([meets("a")])
        self.assertEqual(self.omc("verify", rank, rank, "--max_memory=1", status=1).stdout.splitlines()[-3:],
                         [f"rank 0, {rank}: 1 problem", f"rank 1, {rank}: the same file as rank 0",
                          "2 ranks: 1 problem"])
        self.assertIn("absent.om", self.omc("verify", rank, "absent.om", status=2).stderr)


class GearsAndBranches(RanksTest):
    def geared(self, *orders):
        gears = [{"dims": [at + 1], "nodes": [*map(meets, order), node("y", list(order))]}
                 for at, order in enumerate(orders)]
        return self.compiled({"omc_graph": 1, "inputs": [tensor("x", [-1, 16])], "dynamic": "batch_size",
                              "gears": gears, "outputs": ["y"]})

    def test_each_gear_is_held_against_the_same_gear(self):
        rank = self.geared("ab", "abc")
        self.assertIn("agree on 3 collectives", self.verdict(rank, rank, status=0))
        self.assertRegex(self.verdict(rank, self.geared("ab", "acb"), status=1), "collective: gear 1 .*at collective 1")
        self.assertEqual([task["op"] for task in self.report["findings"][0]["tasks"]], ["gear1/b", "gear1/c"])
        self.assertIn("it has 2 gears", self.verdict(rank, self.geared("ab", "abc", "a"), status=3))

    def test_a_collective_in_a_branch_cannot_be_proven(self):
        outside = self.compiled(branching(choice(([node("p", ["x"])], "p"), ([], "x")), meets("a"), outputs="ya"))
        self.verdict(outside, self.rank([meets("a")]), status=0)
        inside = self.compiled(branching(choice(([meets("p")], "p"), ([], "x"))))
        self.assertIn("the ranks may take different ones", self.verdict(inside, inside, status=3))


class Deadlocks(RanksTest):
    def test_two_groups_in_opposite_orders(self):
        a, b = meets("a"), meets("b", "dp")
        forward, backward = self.rank(in_turn(a, b)), self.rank(in_turn(b, a))
        text = self.verdict(forward, backward, status=1)
        self.assertRegex(text, "deadlock: .*rank 0 runs 'a' [^;]* 'tp' before 'b' [^;]* 'dp'")
        self.assertRegex(text, "deadlock: .*rank 1 runs 'b' [^;]* 'dp' before 'a' [^;]* 'tp'")
        self.verdict(self.rank([dict(a, stream="p"), dict(b, stream="q")]), backward, status=0)
        fused = self.rank([dict(a, super_kernel="s"), dict(b, super_kernel="s")])
        self.verdict(fused, forward, status=0)
        self.verdict(fused, backward, status=1)

    def test_one_stream_label_keeps_costs_from_choosing_the_order(self):
        def rank(slow, **fields):
            nodes = [node(f"to_{name}", ["x"], cost_us=900 if name == slow else 1) for name in "ab"]
            return self.rank(nodes + [node(name, [f"to_{name}"], collective=name, **fields) for name in "ab"])

        self.assertIn("agree on 2", self.verdict(rank("a", stream="comm"), rank("b", stream="comm"), status=0))

    def test_random_ranks_against_a_run_on_paper(self):
        """Each rank runs its collectives in turn. A group's next one ends once all its ranks have come to it."""
        groups = {"ab": (0, 1), "bc": (1, 2), "ca": (2, 0), "all": (0, 1, 2)}
        outcomes = set()
        for seed in range(12):
            draw = random.Random(seed)
            common = draw.sample(sorted(groups) * 2, 8)
            queues = [[group for group in common if rank in groups[group]] for rank in range(3)]
            for queue in queues:
                at = draw.randrange(3 * len(queue))
                queue[at:at + 2] = reversed(queue[at:at + 2])
            files = [self.rank(in_turn(*(meets(f"{group}{queue[:at].count(group)}", group)
                                         for at, group in enumerate(queue)))) for queue in queues]
            while ready := [ranks for group, ranks in groups.items() if all(queues[r][:1] == [group] for r in ranks)]:
                for rank in ready[0]:
                    queues[rank].pop(0)
            outcomes.add(stuck := any(queues))
            self.assertEqual("deadlock: " in self.omc("verify", *files, status=int(stuck)).stdout, stuck, seed)
        self.assertEqual(outcomes, {False, True})

    def test_cores_that_two_groups_could_hold_against_each_other(self):
        model = Model(2)
        for at, group in enumerate(("tp", "dp")):
            model.kernel(group, ["x"], at, stream=at, attrs={"group": group}, payload={11: 40})
            model.tasks[-1][20][1][10] = "{hi.hcom0*}{i_instance0*}{o_instance0*}"
            model.tasks[-1][20].update({12: 24, 13: bytes(24)})
        model.event("dp", 1, 0)
        self.write("atc.om", model.finish(["tp", "dp"]))
        self.assertRegex(self.verdict("atc.om", "atc.om", status=3), "may start in either order.* 80 of 48 cores")
        self.compile("atc.om", name="again")
        self.verdict("again.om", "again.om", status=0)


class HcclModel(Model):
    """A file in the manner of atc's. `n` gives the data that its HCCL tasks read."""

    def __init__(self):
        super().__init__(6)
        self.kernel("n", ["x"], 0)

    def hccl(self, name, kind, group="hccl_world_group", source=0, target=0, tag=0, stream=0, **options):
        inputs = [] if kind == "HcomReceive" else ["n"]
        at = None if kind == "HcomSend" else len(self.tasks) * self.BLOCK
        op = self.op(name, kind, inputs, options.pop("at", at), **options)
        record = struct.pack("<128s3Q5I", group.encode(), 1, 0, 232, 0, source, target, 0, tag).ljust(232, b"\0")
        self.tasks.append({2: 6, 10: stream, 25: {8: op[21], 9: kind}, 34: record})
        return self


class HcclTasks(RanksTest):
    def saved(self, model):
        return self.write(f"rank{len(list(self.folder.glob('*.om')))}.om", model.finish(["n"])).name

    def reducing(self, **options):
        return self.saved(HcclModel().hccl("sum", "HcomAllReduce", **options))

    def test_they_are_judged_only_beside_the_other_ranks(self):
        rank = self.reducing()
        self.assertIn("give the files of all ranks", self.omc("verify", rank, status=3).stdout)
        self.assertIn("agree on 1 collective in 1 group", self.verdict(rank, rank, status=0))

    def test_counts_reductions_and_groups_are_compared(self):
        rank = self.reducing(attrs={"reduction": "sum"})
        for options, cause in [({"attrs": {"reduction": "max"}}, "reduction 'max'"), ({"group": "tp"}, "group 'tp'"),
                               ({"attrs": {"reduction": "sum"}, "size": 100}, "100 uint8 in 512 bytes")]:
            self.assertIn(cause, self.verdict(rank, self.reducing(**options), status=1))

    def test_sends_meet_their_receives(self):
        def exchange(peer, first, tag=0):
            model = HcclModel()
            for kind in (first, {"HcomSend": "HcomReceive", "HcomReceive": "HcomSend"}[first]):
                model.hccl(kind[4:], kind, source=peer, target=peer, tag=tag)
            return self.saved(model)

        sender = exchange(1, "HcomSend")
        self.assertIn("agree on 2 collectives", self.verdict(sender, exchange(0, "HcomReceive"), status=0))
        self.assertRegex(self.verdict(sender, exchange(0, "HcomSend"), status=1),
                         "deadlock: .*'Send'.* before 'Receive'")
        self.assertIn("with tag 7", self.verdict(sender, exchange(0, "HcomReceive", tag=7), status=1))
        absent = exchange(5, "HcomSend")
        self.assertIn("give the file of every rank", self.verdict(absent, absent, status=3))

    def test_what_hccl_does_to_memory(self):
        unordered = HcclModel()
        unordered.event("n", 0, 1)
        unordered.hccl("a", "HcomAllReduce").hccl("b", "HcomAllReduce", stream=1).event("b", 1, 0)
        for rank, status, cause in [
            (self.saved(unordered), 1, "the next collective of their group"),
            (self.reducing(attrs={"_input_mutable": True}), 1, "destroys its input 'n:0', which 'y'"),
            (self.reducing(at=0, size=8192), 1, "memory: "),
            (self.reducing(workspace=(0, 4096)), 1, "writes 'sum:ws0'"),
            (self.reducing(workspace=(0, 4096), attrs={"_workspace_type": [17]}), 3, "peer memory"),
            (self.saved(HcclModel().hccl("a", "HcomAllReduce").hccl("b", "HcomAllReduce", at=Model.BLOCK + 4160)), 3,
             "also moves the padding"),
        ]:
            self.assertIn(cause, self.verdict(rank, rank, status=status))
