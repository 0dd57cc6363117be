"""The main job: caps, reproducible output, and the command line."""

import collections
import subprocess

from harness import OMC, TESTDATA, OmcTest, graph, node, tensor
from kernel_files import ascend_elf

INCEPTION = TESTDATA / "examples/inception.json"


def chain(length):
    return graph([node(f"n{at}", [f"n{at - 1}" if at else "x"]) for at in range(length)])


def diamonds(count, **side):
    nodes = [node("join0", ["x"])]
    for at in range(count):
        nodes += [node(f"left{at}", [f"join{at}"]), node(f"right{at}", [f"join{at}"], **side),
                  node(f"join{at + 1}", [f"left{at}", f"right{at}"])]
    return graph(nodes)


def fork(width):
    branches = [node(f"b{at}", ["root"]) for at in range(width)]
    return graph([node("root", ["x"]), *branches, node("join", [branch["name"] for branch in branches])])


class Caps(OmcTest):
    def summary(self, description, *flags):
        self.compile(description, *flags)
        return self.read_json("model/summary.json")

    def tasks(self):
        return self.read_json("model/tasks.json")["tasks"]

    def deepest_queue(self):
        depth = collections.Counter()
        for task in self.tasks():
            depth[task["stream"]] += 2 if task["type"] == "EVENT_WAIT" else 1
        return max(depth.values())

    def test_a_fork_of_3000_branches_stays_within_the_stream_cap(self):
        self.assertEqual(self.summary(fork(3000), "--max_streams=4")["stream_num"], 4)
        self.assertLessEqual(self.deepest_queue(), 2013)

    def test_a_long_stream_is_split_except_where_the_runtime_does_that(self):
        summary = self.summary(chain(4500))
        self.assertEqual((summary["stream_num"], summary["event_num"]), (3, 2))
        self.assertEqual({task["reason"] for task in self.tasks() if "event" in task}, {"split"})
        self.assertEqual(self.summary(chain(4500), "--soc_version=Ascend950PR_9599")["stream_num"], 1)

    def test_event_ids_are_recycled_only_beyond_a_quarter_of_the_pool(self):
        self.assertEqual(self.summary(diamonds(127, stream="side"), "--soc_version=Ascend310P3")["event_num"], 254)
        self.assertLessEqual(self.summary(diamonds(128, stream="side"), "--soc_version=Ascend310P3")["event_num"], 4)

    def test_two_runs_in_a_row_pair_every_reused_id(self):
        self.assertLessEqual(self.summary(diamonds(40, stream="side"), "--max_events=3")["event_num"], 3)
        self.omc("replay", "model.om", "--steps=2", "--orders=20", "--output=replay")

    def test_parallelism_is_given_up_for_a_cap(self):
        free = self.summary(fork(12))
        self.assertEqual(self.summary(fork(12), "--max_events=0")["stream_num"], 1)
        self.assertLess(free["modelled_us"], self.summary(fork(12), "--max_events=4")["modelled_us"])

        serial = self.summary(INCEPTION, "--parallel_streams=1")
        capped = self.summary(INCEPTION, f"--max_memory={serial['memory_size']}")
        self.assertLessEqual(capped["memory_size"], serial["memory_size"])
        self.assertLess(capped["modelled_us"], serial["modelled_us"])

    def test_a_cap_that_cannot_be_met_gives_need_and_cap(self):
        labelled = diamonds(2, stream="side")
        self.assertRegex(self.refusal(labelled, "--max_streams=1"), "needs 2 streams .* --max_streams is 1")
        self.assertRegex(self.refusal(labelled, "--max_events=1"), "needs 2 events .* --max_events is 1")
        self.assertRegex(self.refusal(chain(3), "--max_memory=1000"),
                         "the least found is 4096 bytes .* --max_memory is 1000")
        self.assertRegex(self.refusal(chain(9), "--max_tasks_per_stream=3"), "capped at 3 entries.* needs 4")
        huge = graph([node("y", ["x"], shape=[1 << 18, 1 << 18])])
        self.assertIn(f"the cap on the Ascend910B1 is {(64 << 30) - 512}, after 512 B of weights", self.refusal(huge))

    def test_memory_reuse_can_be_turned_off(self):
        self.assertEqual(self.summary(chain(9))["memory_size"], 4 * 1024)
        self.assertEqual(self.summary(chain(9), "--disable_reuse_memory=1")["memory_size"], 10 * 1024)

    def test_side_branches_do_not_keep_every_layer_alive(self):
        nodes = []
        for at in range(100):
            nodes += [node(f"layer{at}", [f"layer{at - 1}" if at else "x"], [1024, 1024], core="aic", cost_us=100),
                      node(f"head{at}", [f"layer{at}"], core="aiv", cost_us=40)]
        summary = self.summary(graph(nodes, [f"head{at}" for at in range(100)]))
        self.assertLess(summary["memory_size"], 10 << 20)
        self.assertLess(summary["modelled_us"], 0.8 * summary["one_stream_us"])

    def test_a_cap_reuses_a_tensor_that_many_read(self):
        nodes = [node("table", ["x"], [512, 512]), *(node(f"r{at}", ["table"]) for at in range(30))]
        nodes += [node(f"s{at}", ["x"], [256, 256]) for at in range(6)]
        nodes += [node(f"t{at}", [f"s{at}"]) for at in range(6)]
        cap = self.summary(graph(nodes), "--parallel_streams=1")["memory_size"] + (64 << 10)
        summary = self.summary(graph(nodes), f"--max_memory={cap}")
        self.assertLessEqual(summary["memory_size"], cap)
        self.assertLess(summary["modelled_us"], summary["one_stream_us"] / 2)

    def test_dearer_events_mean_fewer_streams(self):
        self.assertEqual(self.summary(diamonds(3))["stream_num"], 2)
        self.assertEqual(self.summary(diamonds(3), "--event_us=30")["stream_num"], 1)


class Output(OmcTest):
    def test_the_same_input_gives_the_same_bytes_anywhere(self):
        self.omc("compile", INCEPTION, "--output=a", "--dump=ra")
        self.write("dé jà/inception.json", INCEPTION.read_bytes())
        subprocess.run(["taskset", "1", OMC, "compile", "inception.json", "--output", "../other name.om",
                        "-dump=../rb"], cwd=self.folder / "dé jà", check=True, capture_output=True)
        self.assertEqual((self.folder / "a.om").read_bytes(), (self.folder / "other name.om").read_bytes())
        for report in (self.folder / "ra").iterdir():
            self.assertEqual(report.read_bytes(), (self.folder / "rb" / report.name).read_bytes())

    def test_keeping_a_schedule_reproduces_it(self):
        self.compile(INCEPTION, "--effort=normal", "--max_tasks_per_stream=16", name="first")
        for kept in ("first/tasks.json", "first.om"):
            self.compile(INCEPTION, f"--keep_schedule={kept}", "--max_tasks_per_stream=16", name="second")
            self.assertEqual(self.read_json("first/tasks.json")["tasks"], self.read_json("second/tasks.json")["tasks"])

    def test_make_and_ninja_read_the_depfile(self):
        weights = self.write("my $w #1: a.bin", bytes(512))
        description = graph([node("y", ["x", "w"])], constants=[dict(tensor("w"), file=weights.name)])
        self.write("in put.json", description)
        command = f"'{OMC}' compile 'in put.json' --output=m --depfile=m.d"
        self.write("Makefile", f"m.om:\n\t{command}\n-include m.d\n")
        self.write("build.ninja", f"rule omc\n  command = {command}\n  depfile = m.d\nbuild m.om: omc\n")
        for tool in ("make", "ninja"):
            def rebuilds():
                done = subprocess.run([tool], cwd=self.folder, check=True, capture_output=True, text=True)
                return "Wrote m.om" in done.stdout
            (self.folder / "m.om").unlink(missing_ok=True)
            self.assertEqual([rebuilds(), rebuilds()], [True, False], tool)
            subprocess.run(["touch", "-d", "1 second", weights], check=True)
            self.assertTrue(rebuilds(), tool)
            subprocess.run(["touch", "-d", "1 hour ago", weights], check=True)

    def test_no_output_replaces_an_input_or_another_output(self):
        source = self.write("reports/summary.json", chain(1))
        self.omc("compile", source, "--output=m")
        before = {path: path.read_bytes() for path in (source, self.folder / "m.om")}
        for flag, cause in (("--dump=reports", "it is an input"), (f"--depfile={source}", "it is an input"),
                            ("--depfile=./m.om", "two outputs"), ("--output=.", "names a folder")):
            self.assertIn(cause, self.omc("compile", source, "--output=m", flag, status=2).stderr)
        self.assertIn("it is an input", self.omc("--mode=1", "--om=m.om", "--json=m.om", status=2).stderr)
        self.assertEqual({path: path.read_bytes() for path in before}, before)

    def test_a_dump_leaves_the_library_that_is_being_filled(self):
        self.compile(chain(1))
        library = self.read_json("model/missing_kernels.json")
        library["kernels"][0].update(binary=str(self.write("k.o", ascend_elf("k"))), kernel="k", core="aiv",
                                     block_dim=1)
        self.write("model/missing_kernels.json", library)
        self.compile(chain(1), "--kernel_library=model/missing_kernels.json", "--require_kernels",
                     "--keep_schedule=model/tasks.json")
        self.assertEqual(self.read_json("model/missing_kernels.json"), library)

    def test_a_name_that_make_would_run_is_refused(self):
        source = self.write("a;echo.json", chain(1))
        self.assertIn("';'", self.refusal(source, "--depfile=refused.d"))


class AtcSpelling(OmcTest):
    def atc(self, *flags, status=0):
        return self.omc("--model", INCEPTION, "-output=m", "--framework=5", "--soc-version", "Ascend910B1", *flags,
                        status=status)

    def test_it_requires_kernels_unless_told_otherwise(self):
        self.assertRegex(self.atc("--input_shape=", status=2).stderr, "in 31 nodes: .*\n.*--require_kernels=false")
        self.assertFalse((self.folder / "m.om").exists())
        self.atc("--require_kernels=false")
        self.omc("compile", INCEPTION, "--output=same")
        self.assertEqual((self.folder / "m.om").read_bytes(), (self.folder / "same.om").read_bytes())

    def test_kernel_compiler_flags_give_one_warning(self):
        done = self.atc("--require_kernels", "false", "--precision_mode=force_fp16", "--log=null", "--insert_op_conf=",
                        "--op_select_implmode", "high_precision")
        self.assertRegex(done.stderr, r"\Aomc: warning: ignoring --op_select_implmode, --precision_mode: .*\n\Z")

    def test_flags_that_change_the_interface_are_refused_by_name(self):
        for flag in ("--insert_op_conf=a.cfg", "--input_fp16_nodes=x", "--framework=3",
                     "--external_weight=2", "--mode=3"):
            self.assertIn(flag.split("=")[0] + ":", self.atc(flag, status=2).stderr)

    def test_stream_flags(self):
        for flag, streams in (("--multi_stream_parallel_mode=LoadBalance:3", 3), ("--multi_stream_parallel_mode=cv", 2),
                              ("--enable_single_stream=true", 1)):
            self.compile(fork(12), flag)
            self.assertEqual(self.read_json("model/summary.json")["stream_num"], streams)
        self.assertIn("labelled stream 'side'", self.refusal(diamonds(1, stream="side"), "--enable_single_stream=true"))
        self.assertIn("keep one", self.refusal(fork(2), "--enable_single_stream", "--parallel_streams=2"))

    def test_model_info_after_a_compile_is_that_of_mode_6(self):
        shown = self.atc("--require_kernels=false", "--display_model_info=1").stdout
        info = self.omc("--mode=6", "--om=m.om").stdout
        self.assertIn("soc_version[Ascend910B1]", info)
        self.assertIn(info, shown)
        self.assertIn("ignoring --om and --json", self.atc("--require_kernels=false", "--json=m.json").stderr)
        self.omc("--mode=1", "--om=m.om", "--json=m.json")
        self.assertEqual(self.read_json("m.json")["graph"][0]["op"][-1]["type"], "NetOutput")


class Usage(OmcTest):
    def test_every_help_has_an_example(self):
        for command in ([], ["compile"], ["export"], ["refit"], ["dump"], ["verify"], ["diff"], ["view"], ["replay"]):
            self.assertRegex(self.omc(*command, "--help").stdout, r"Example:\n  omc " + "".join(command))
        self.assertRegex(self.omc("--version").stdout, r"\Aomc \d+\.\d+\.\d+\n\Z")

    def test_mistakes_get_suggestions(self):
        self.assertIn("did you mean 'compile'?", self.omc("compil", status=2).stderr)
        self.assertIn("did you mean '--max_streams'?", self.refusal(chain(1), "--max-stream=2"))
        self.assertIn("did you mean 'Ascend310P3'?", self.refusal(chain(1), "--soc_version=Ascend310p3"))
        self.assertIn("--max_memory needs a value", self.refusal(chain(1), "--max_memory="))
        self.assertIn("--event_us: expected microseconds", self.refusal(chain(1), "--event_us=nan"))

    def test_passes_are_timed_on_request(self):
        self.assertEqual(self.compile(chain(1)).stderr, "")
        self.assertRegex(self.compile(chain(1), "--log=info").stderr, r"omc: info: verify: [\d.]+ ms")
