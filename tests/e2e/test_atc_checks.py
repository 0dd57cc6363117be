"""`omc verify` and `omc replay` on what only atc's files have."""

from atc_like import (BARRIER, BASE, CMO, INVALIDATE, PREFETCH, TASK_INFO, Message, Model, Parsed, chain, container,
                      encode)
from harness import OmcTest, graph, node

BLOCK = Model.BLOCK
WRITE_BACK, CMO_ADDR = 3, 38


class AtcTest(OmcTest):
    def verify(self, data, status, *texts):
        self.check("verify", data, status, texts)

    def replay(self, data, status, *texts):
        return self.check("replay", data, status, texts, "--output=run")

    def check(self, command, data, status, texts, *flags):
        done = self.omc(command, self.write("atc.om", data), *flags, status=status)
        for text in texts:
            self.assertIn(text, done.stdout + done.stderr)
        return done


class AtomicCleans(AtcTest):
    OUTPUT = {"is_atomic_node": True, "atomic_output_index": [0]}

    def build(self, attrs, cleared=BLOCK, has_task=True, after=("clean",), block=0, **options):
        model = Model(2)
        model.kernel("clean", [], None, kind="MemSet", workspace=(0, cleared))
        if not has_task:
            model.tasks.pop()
        model.kernel("sum", ["x"], block, after=after, attrs=attrs, **options)
        return model.finish(["sum"])

    def test_an_atomic_op_needs_a_clean_that_runs_and_covers_it(self):
        for attrs, options in ((self.OUTPUT, {}), ({"atomic_output_index": [0]}, {}),
                               ({"is_atomic_node": True}, {"block": 1, "workspace": (0, 1024)})):
            for check in (self.verify, self.replay):
                check(self.build(attrs, **options), 0)
                for fault in ({"cleared": 32}, {"has_task": False}, {"after": ()}):
                    with self.subTest(attrs=attrs, fault=fault):
                        check(self.build(attrs, **options, **fault), 1, "op 'sum'", "must start as zeros")

    def test_the_atomic_output_must_exist(self):
        for port in (1, -1):
            self.verify(self.build({"atomic_output_index": [port]}), 1, f"names output {port}")

    def test_invalidated_zeros_are_lost(self):
        model = Model(1)
        model.kernel("clean", [], None, kind="MemSet", workspace=(0, BLOCK))
        model.cache(INVALIDATE, 1, BASE)
        model.barrier(1)
        model.kernel("sum", ["x"], 0, after=["clean"], attrs=self.OUTPUT)
        self.verify(model.finish(["sum"]), 1, "holds the zeros needed by 'sum'")


class CacheTasks(AtcTest):
    def reuse(self, between):
        """`between` adds tasks after the last use of block 0, and before its next."""
        model = Model(2)
        model.kernel("a", ["x"], 0)
        model.kernel("b", ["a"], 1)
        between(model)
        model.kernel("c", ["b"], 0)
        return model.finish(["c"])

    def test_an_invalidation_lasts_until_its_own_barrier(self):
        for started, awaited, status in (([1], [1], 0), ([1], [], 1), ([1], [2], 1), ([1, 2], [2], 1), ([1, 2], [1], 1),
                                         ([1, 2], [2, 1], 0)):
            def between(model):
                for number in started:
                    model.cache(INVALIDATE, number, BASE)
                for number in awaited:
                    model.barrier(number)

            with self.subTest(started=started, awaited=awaited):
                self.verify(self.reuse(between), status, "may still be invalidating" if status else "verified")

    def test_only_dead_bytes_may_be_invalidated(self):
        for block, cause in ((1, "'b:0' may still be read by 'c'"), (2, "belongs to the caller")):
            self.verify(self.reuse(lambda m: (m.cache(INVALIDATE, 1, BASE + block * BLOCK), m.barrier(1))), 1, cause)
            for action in (PREFETCH, WRITE_BACK):
                self.verify(self.reuse(lambda m: m.cache(action, 1, BASE + block * BLOCK)), 0)

    def test_a_reader_on_another_stream_must_have_ended(self):
        for waits_first in (True, False):
            model = Model(2)
            model.kernel("a", ["x"], 0)
            model.kernel("b", ["a"], 1, stream=1, after=[model.event("a", 0, 1)])
            joined = model.event("b", 1, 0)
            model.cache(INVALIDATE, 1, BASE)
            if not waits_first:
                model.tasks[-2:] = model.tasks[:-3:-1]
            self.verify(model.finish(["b"], after=[joined]), 0 if waits_first else 1)

    def test_a_range_lies_in_memory_or_in_the_weights(self):
        end = BASE + 4 * BLOCK + 1024
        self.verify(self.reuse(lambda m: m.cache(PREFETCH, 1, end - 256, 256)), 0)
        for address in (64, end - 255, BASE + 2 ** 30, 2 ** 64 - 1):
            self.verify(self.reuse(lambda m: m.cache(PREFETCH, 1, address, 256)), 1, "outside the model")

    def test_what_cannot_be_judged_is_no_pass(self):
        started = {2: CMO, 44: {1: INVALIDATE, 2: 1, 9: 64, 10: BASE}}
        for tasks, reason in (([{2: CMO, 44: {1: INVALIDATE, 7: 2, 9: 64, 10: BASE}}], "strides"),
                              ([{2: CMO, 44: {1: 9, 9: 64, 10: BASE}}], "action"),
                              ([{2: CMO_ADDR, 51: {2: 1}}], "CMO_ADDR"),
                              ([started, {2: BARRIER, 10: 1, 45: {2: {1: INVALIDATE, 2: 1}}}], "another stream")):
            self.verify(self.reuse(lambda m: m.tasks.extend(tasks)), 3, reason)


class Placement(AtcTest):
    def test_the_zero_copy_region_is_reserved_since_atc_7(self):
        for sign in ("sub_memory_info", "_is_zero_copy_block", None):
            model = Model(1)
            model.kernel("a", ["x"], 2)  # where the output will lie
            model.kernel("b", ["a"], 0)
            if sign != "sub_memory_info":
                del model.attrs["sub_memory_info"]
            if sign == "_is_zero_copy_block":
                model.ops["x"][34][0][5] = {1: sign, 2: {5: 1}}
            self.verify(model.finish(["b"]), 1 if sign else 0, "zero-copy region" if sign else "verified")

    def test_an_empty_workspace_may_not_start_past_the_end(self):
        for check in (self.verify, self.replay):
            check(chain(workspace=(6 * BLOCK, 0)).finish(["n3"]), 0)
            check(chain(workspace=(6 * BLOCK + 512, 0)).finish(["n3"]), 1, "past the memory_size")


class Ends(AtcTest):
    def test_a_run_needs_one_end_graph(self):
        parsed = Parsed(chain().finish(["n3"]))
        *work, end = Message(parsed.partitions[TASK_INFO]).fields[10]
        for count in (0, 2):
            data = container({**parsed.partitions, TASK_INFO: encode({10: work + [end] * count})})
            self.verify(data, 1, f"{count} END_GRAPH")
            self.replay(data, 1, f"{count} END_GRAPH")

    def test_a_kirin_file_needs_none(self):
        self.compile(graph([node("a", ["x"])]), "--soc_version=Kirin9030")
        self.omc("replay", "model.omc", "--output=run")

    def test_a_hang_is_no_reason_to_doubt_the_replay(self):
        model = Model(1)
        model.kernel("a", ["x"], 0, stream=1)
        joined = model.event("a", 1, 0)
        del model.tasks[-2]
        done = self.replay(model.finish(["a"], after=[joined]), 1, "no stream can move")
        self.assertNotIn("spurious", done.stderr)
