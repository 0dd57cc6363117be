"""Forms that older CANN versions load. What is in a file is read without omc's help."""

import json
import random
import re

import atc_like
from atc_like import KERNEL, WEIGHTS, Parsed
from harness import TESTDATA, graph, node, tensor
from task_edits import with_tasks, without_event
from task_list import TaskListTest

ATTACHED = TESTDATA / "examples/attached_streams.json"
FUSED = TESTDATA / "examples/super_kernel.json"
OLD = "--cann_version=8.5"
SUPER_KERNEL = 44
MAGIC = "RT_DEV_BINARY_MAGIC_ELF"


def launch(name, args="{i_instance0*}{o_instance0*}", **fields):
    return {"name": name, "args": args, **fields}


def declared(*launches, **fields):
    return graph([{"name": "n", "op": "Op", "inputs": ["x"], "outputs": [tensor("y")], "launches": list(launches)}],
                 **fields)


def random_scope(seed):
    """Members that read one another, an input, a constant and views of them, and pass tilings and values."""
    dice = random.Random(seed)
    nodes, names = [], ["x", "w"]
    for at in range(dice.randint(3, 7)):
        if dice.random() < 0.3:
            nodes.append({"name": f"v{at}", "op": "View", "inputs": [dice.choice(["x", "w"] + names[2:3])],
                          "view": True, "view_offset": 64, "outputs": [tensor(f"v{at}", [8])], "super_kernel": "s"})
        inputs = dice.sample(names, 2) + [nodes[-1]["name"] if nodes else "x"]
        nodes.append(node(f"m{at}", inputs, super_kernel="s", tiling=bytes([dice.randint(1, 3)] * 5).hex(),
                          workspaces=dice.choices([0, 100, 700], k=dice.randint(0, 2)),
                          args=f"{{i*}}{{}}{{o0*}}{{ws*}}{{t}}{{#{at}}}"))
        names.append(f"m{at}")
    return graph(nodes, [names[-1], names[2]], constants=[dict(tensor("w"), fill=1)])


class FormTest(TaskListTest):
    def parsed(self, name="model"):
        return Parsed((self.folder / f"{name}.om").read_bytes())

    def kernels(self, file):
        """Each kernel task as its type, its op and its args_format."""
        ops = {op.number(21): op for op in file.ops.values()}
        contexts = [(task.number(2), task.child(20).child(1)) for task in file.tasks if task.fields[20]]
        return [(kind, ops[context.number(4)], context.text(10)) for kind, context in contexts]

    def dumped(self, name):
        return json.loads(self.omc("dump", f"{name}.om", "--format=json").stdout)["tasks"]


class Flag(FormTest):
    def test_the_summary_names_the_oldest_version_and_the_flag_that_helps(self):
        for source in (ATTACHED, FUSED):
            self.assertRegex(self.compile(source).stdout, r"oldest CANN +9\.2.*--cann_version=8\.5")
            self.assertEqual(self.read_json("model/summary.json")["oldest_cann"], "9.2")
            for version, oldest in (("8.5.0", "8.5"), ("9.0", "8.5"), ("9.1.2", "8.5"), ("9.2", "9.2")):
                self.build(source, f"--cann_version={version}")
                self.assertEqual(self.summary["oldest_cann"], oldest)
                self.assert_matches_schema(self.summary, "summary.schema.json")
        self.assertRegex(self.compile(graph([node("a", ["x"])])).stdout, r"oldest CANN +8\.5 \(no older one was tried")

    def test_other_versions_are_refused_with_advice(self):
        for version, cause in (("8.3.RC1", "no loader older than CANN 8.5 was tried"), ("8.RC1", "was tried"),
                               ("9.2.0-beta.1", "pre-release"), ("9.25", "give 9.2"), ("10.0", "give 9.2"),
                               ("8.7", "expected 8.5, 9.0"), ("new", "expected 8.5, 9.0")):
            self.assertIn(cause, self.refusal(ATTACHED, f"--cann_version={version}"))

    def test_a_kirin_model_has_one_form(self):
        self.build(declared(launch("a")), "--soc_version=KirinX90", OLD)
        self.assertIn("ignoring the CANN version 8.5", self.warnings)
        self.assertNotIn("oldest_cann", self.summary)

    def test_compiling_a_file_again_keeps_its_target(self):
        for source in (ATTACHED, FUSED):
            self.compile(source, OLD)
            self.compile(self.folder / "model.om", name="again")
            self.assertEqual((self.folder / "model.om").read_bytes(), (self.folder / "again.om").read_bytes())

    def test_a_file_of_the_first_release_can_be_made_portable(self):
        stored = TESTDATA / "releases/0.1.0/model.om"
        self.omc("verify", stored, OLD, status=1)
        self.compile(stored, OLD)
        self.omc("verify", "model.om", OLD)

    def test_a_compiled_file_takes_a_new_target(self):
        for source in (ATTACHED, FUSED):
            self.compile(source, name="native")
            self.compile(source, OLD, name="portable")
            self.compile(self.folder / "native.om", OLD, name="converted")
            self.omc("diff", "portable.om", "converted.om")
            self.compile(self.folder / "portable.om", "--cann_version=9.2", name="converted")
            self.omc("diff", "native.om", "converted.om")

    def test_an_export_states_the_target_and_compiles_to_the_same_bytes(self):
        self.compile(declared(launch("a", core="mix"), launch("b", core="aic")), OLD)
        self.omc("export", "model.om", "--output=export")
        exported = self.read_json("export/graph.json")
        self.assert_matches_schema(exported, "graph.schema.json")
        self.assertEqual([exported["cann_version"], [one["name"] for one in exported["nodes"][0]["launches"]]],
                         ["8.5", ["a", "b"]])
        self.compile(self.folder / "export/graph.json", name="again")
        self.assertEqual((self.folder / "model.om").read_bytes(), (self.folder / "again.om").read_bytes())

    def test_each_portable_launch_keeps_the_magic_of_its_kernel(self):
        kernels = {name: {"binary": self.write(f"{name}.o", name).name} for name in "jk"}
        kernels["k"]["magic"] = MAGIC
        self.compile(declared(launch("a", kernel="j"), launch("b", kernel="k", core="aic"), kernels=kernels), OLD)
        self.omc("export", "model.om", "--output=export")
        for source in ("model.om", "export/graph.json"):
            self.compile(self.folder / source, name="again")
            self.assertEqual([op.attrs(10)["tvm_magic"].text(2) for _, op, _ in self.kernels(self.parsed("again"))],
                             [MAGIC + "_AIVEC", MAGIC])


class Launches(FormTest):
    def test_each_launch_is_a_kernel_task_with_an_op_of_its_own(self):
        self.build(declared(launch("a", core="aic", attached_stream="side"), launch("b", core="aiv", after=["a"]),
                            {"args": "{o_instance0*}", "core": "mix"}), OLD)
        self.assertEqual(self.warnings, "")
        found = self.kernels(self.parsed())
        self.assertEqual([(kind, op.text(1), op.attrs(10)["tvm_magic"].text(2), args) for kind, op, args in found],
                         [(KERNEL, "n/a", MAGIC + "_AICUBE", "{i_instance0*}{o_instance0*}"),
                          (KERNEL, "n/b", MAGIC + "_AIVEC", "{i_instance0*}{o_instance0*}"),
                          (KERNEL, "n/#2", MAGIC, "{ffts_addr}{o_instance0*}")])
        self.assertEqual([op.fields[5][1:] for _, op, _ in found], [[], [b"n/a:-1"], [b"n/b:-1"]])
        self.assertEqual(len({(op.number(28), op.number(29)) for _, op, _ in found}), 1)
        self.assertEqual([name for _, op, _ in found for name in op.attrs(10)
                          if re.match("_custom_|_attached_|_append_ws|_kernel_names_prefix", name)], [])
        self.assertEqual(self.dumped("model"), self.tasks)

    def test_tools_show_the_same_nodes_and_launches_for_both_forms(self):
        self.compile(ATTACHED, name="native")
        self.compile(ATTACHED, OLD, name="portable")
        self.assertEqual([dict(task, type=task["type"].replace("CUSTOM_", "")) for task in self.dumped("native")],
                         self.dumped("portable"))
        self.assertRegex(self.omc("dump", "portable.om").stdout, r"\d  KERNEL +shift0/sum \(AddColumnSums\)")
        for line in self.omc("diff", "native.om", "portable.om", status=1).stdout.splitlines()[:-1]:
            self.assertRegex(line, r"'shift\d/\w+': type CUSTOM_KERNEL -> KERNEL$")
        self.omc("replay", "portable.om", "--orders=4", "--output=replay")
        self.omc("view", "portable.om", "--output=page.html")

    def test_a_portable_launch_takes_one_queue_entry(self):
        many = declared(*(launch(f"l{at}") for at in range(20)))
        self.build(many, "--max_tasks_per_stream=24", OLD)
        self.assertEqual([stream["queue_entries"] for stream in self.summary["streams"]], [21])
        self.build(many, "--max_tasks_per_stream=24")
        self.assertGreater(self.summary["stream_num"], 4)

    def test_a_launch_that_names_the_sync_address_makes_its_node_portable(self):
        description = declared(launch("a", "{ffts_addr}{o_instance0*}", core="mix"))
        self.build(description)
        self.assertEqual([(kind, args) for kind, _, args in self.kernels(self.parsed())],
                         [(KERNEL, "{ffts_addr}{o_instance0*}")])
        self.assertIn("Ascend310P3 do not take", self.refusal(description, "--soc_version=Ascend310P3"))

    def test_each_op_has_what_its_own_kernel_asks_for(self):
        launches = [launch("r", "{}")] + [
            launch(name, "{o_instance%d*}" % at, synchronises=True, block_dim=25, attached_stream=name)
            for at, name in enumerate("pq")]
        self.build(graph([{"name": "n", "op": "Op", "outputs": [tensor("y"), tensor("z")], "launches": launches}]), OLD)
        file = self.parsed()
        self.assertEqual([("_inter_core_sync" in file.ops[name].attrs(10)) for name in ("n/r", "n/p", "n/q")],
                         [False, True, True])
        self.assertEqual([file.task_of(name).child(20).number(21) for name in ("n/r", "n/p", "n/q")], [0, 1, 1])
        self.assertNotIn("n.p", self.ended_before()["n.q"])
        self.omc("verify", "model.om", OLD)

    def test_the_op_of_a_launch_takes_no_other_name(self):
        description = declared(launch("a"), launch("b"))
        description["nodes"].append(node("n/a", ["y"]))
        self.build(dict(description, outputs=["n/a"]), OLD)
        self.assertEqual(self.parsed().kernel_order(), ["n/a_1", "n/b", "n/a"])
        self.assertEqual([task["op"] for task in self.dumped("model")[:3]], ["n", "n", "n/a"])

    def test_a_profile_of_a_portable_file_gives_each_launch_its_time(self):
        self.write("times.csv", "Op Name,Task Duration(us)\nn/a,30\nn/#1,50\na,900\n")
        self.build(declared(launch("a"), {"args": "{o_instance0*}"}), "--profile=times.csv", "--launch_us=0")
        self.assertEqual((self.summary["modelled_us"], self.warnings), (80, ""))


class SuperKernels(FormTest):
    def slots(self, file, op, args):
        """What the loader makes of a KERNEL task's format, in the words of `omc dump`."""
        constant = op.numbers(32)
        for token, number in re.findall(r"\{([a-z_#]*)(\d*)\*?\}", args):
            at = int(number or 0)
            if token == "i_instance":
                yield ("weights", op.children(33)[at].number(18)) if constant[at] else ("memory", op.numbers(28)[at])
            elif token in ("o_instance", "ws"):
                self.assertTrue(token != "ws" or 0 < op.numbers(31)[at] <= file.count("memory_size"))
                yield "memory", op.numbers(29 if token == "o_instance" else 30)[at]
            else:
                yield {"#": "value", "": "null", "ffts_addr": "runtime", "event_addr": "event"}[token], at

    def test_the_kernel_task_has_the_slots_of_the_super_kernel_task(self):
        places = {"input": "memory", "output": "memory", "workspace": "memory", "constant": "weights"}
        for seed in range(8):
            description = random_scope(seed)
            self.build(description)
            native, = (task for task in self.work if task["type"] == "SUPER_KERNEL")
            self.compile(description, OLD, name="portable")
            self.omc("verify", "portable.om", OLD)
            file = self.parsed("portable")
            (kind, op, args), = self.kernels(file)
            self.assertEqual((kind, op.text(2)), (KERNEL, "OmcSuperKernel"))
            tilings = {member["name"]: bytes.fromhex(member.get("tiling", "")) for member in description["nodes"]}
            for arg, (place, number) in zip(native["args"], self.slots(file, op, args), strict=True):
                if arg["kind"] == "tiling":
                    self.assertEqual((place, file.partitions[WEIGHTS][number:number + 5]),
                                     ("weights", tilings[arg["member"]]))
                else:
                    self.assertEqual((place, number), (places.get(arg["kind"], arg["kind"]),
                                                       arg.get("offset", arg.get("value", 0))))
            portable, = (task for task in self.dumped("portable") if "members" in task)
            self.assertEqual([portable[key] for key in ("type", "members", "fingerprint")],
                             ["KERNEL", native["members"], native["fingerprint"]])

    def test_one_without_tiling_and_values_keeps_its_task(self):
        self.build(graph([node("a", ["x"], super_kernel="s"), node("b", ["a"], super_kernel="s")]), OLD)
        self.assertEqual([kind for kind, _, _ in self.kernels(self.parsed())], [SUPER_KERNEL])
        self.assertEqual(self.summary["oldest_cann"], "8.5")

    def test_the_fused_op_has_the_groups_of_its_members(self):
        def description(second_tiling):
            return graph([node(name, [source], super_kernel="s", tiling=tiling, attrs={"group": group},
                               args="{hi.hcom0*}{i0*}{o0*}{t}")
                          for name, source, tiling, group in (("a", "x", "01", "tp"), ("b", "a", second_tiling, "ep"))])

        self.build(description("01"), OLD)
        (_, op, args), = self.kernels(self.parsed())
        self.assertEqual(re.findall(r"hi\.hcom\d", args), ["hi.hcom0", "hi.hcom1"])
        self.assertEqual([value.text(2) for name, value in sorted(op.attrs(10).items()) if name.startswith("group")],
                         ["tp", "ep"])
        self.assertIn("_op_tiling_ids", op.attrs(10))
        self.omc("verify", "model.om", OLD)
        self.assertRegex(self.refusal(description("02"), OLD), "nodes 'a' and 'b': .* `tiling` differs")


class Verify(FormTest):
    def test_a_form_that_the_version_lacks_is_a_problem(self):
        for source, form in ((ATTACHED, "CUSTOM_KERNEL"), (FUSED, "SUPER_KERNEL")):
            self.compile(source)
            self.assertRegex(self.omc("verify", "model.om", "--cann_version=9.1", status=1).stdout,
                             rf"{form} task needs CANN 9\.2.*\n  fix: compile again with --cann_version=9\.1")
            self.assertIn("CANN 9.2 has every form", self.omc("verify", "model.om", "--cann_version=9.2").stdout)

    def test_the_forms_of_another_compiler(self):
        def with_entries(model):
            for name, entry in (("a", "first"), ("b", "second")):
                model.kernel(name, ["n1"], 2 + (name == "b"), attrs={
                    "_kernelname": entry, "_tbe_kernel_name_for_load": "k", "_kernel_bin_id": "one"})

        def with_absent_input(model):
            model.kernel("a", ["n1"], 2, attrs={"optional_input_placeholder": True})
            model.ops["a"][5].append("")

        def with_shared_weights(model):
            for name, offset in (("a", 0), ("b", 512)):
                model.op(name, "FileConstant", attrs={"location": f"{name}/all", "offset": offset})

        for add, lacking, having, form in ((with_entries, "8.5", "9.0", "one _kernel_bin_id"),
                                           (with_absent_input, "9.0", "9.1", "optional_input_placeholder"),
                                           (with_shared_weights, "8.5", "9.0", "share a file")):
            model = atc_like.Model(4)
            model.kernel("n0", ["x"], 0)
            model.kernel("n1", ["n0"], 1)
            add(model)
            self.write("atc.om", model.finish(["n1"]))
            self.assertIn(form, self.omc("verify", "atc.om", f"--cann_version={lacking}", status=1).stdout)
            self.omc("verify", "atc.om", f"--cann_version={having}")

    def test_what_another_compiler_made_keeps_its_form(self):
        model = atc_like.chain(attrs={"optional_input_placeholder": True})
        model.ops["n1"][5].append("")
        source = self.write("atc.om", model.finish(["n3"]))
        self.assertRegex(self.compile(source).stdout, r"oldest CANN +9\.1, .*no flag changes")
        self.assertRegex(self.refusal(source, OLD), r"atc\.om: op 'n1': .* needs CANN 9\.1")

    def test_no_version_takes_two_magics_under_one_id(self):
        model = atc_like.chain(attrs={"_kernel_bin_id": "one"})
        self.write("atc.om", model.finish(["n3"], attrs={"_kernel_bin_id": "one", "tvm_magic": MAGIC}))
        self.assertIn("op 'y', task 4: its magic", self.omc("verify", "atc.om", "--cann_version=9.2", status=1).stdout)

    def test_a_keyed_kernel_needs_its_mark_on_the_oldest_version(self):
        self.compile(graph([node("a", ["x"], tiling_key=3, tiling="00")]))
        self.omc("verify", "model.om", OLD)
        self.write("bare.om", (self.folder / "model.om").read_bytes().replace(b"_kernel_list_", b"_kernel_gone_"))
        self.assertIn("_kernel_list_first_name", self.omc("verify", "bare.om", OLD, status=1).stdout)

    def changed(self, old, new, last=False):
        data = (self.folder / "model.om").read_bytes()
        at = data.rindex(old) if last else data.index(old)
        self.write("changed.om", data[:at] + new + data[at + len(old):])
        return self.omc("verify", "changed.om", status=1).stdout

    def test_a_portable_file_is_judged_by_what_the_loader_reads(self):
        self.compile(FUSED, OLD)
        self.assertIn("does not agree", self.changed(b"{ws0*}", b"{ws1*}"))
        self.assertIn("do not hold the tiling of member 'scale'",
                      self.changed(bytes.fromhex("001000000000c03f"), bytes(8), last=True))
        self.compile(ATTACHED, OLD)
        op = self.parsed().ops["shift0/sum"]
        workspace = atc_like.encode({30: op.raw(30)})
        moved = atc_like.encode({30: atc_like.varint(op.number(30) + 512)})
        self.assertRegex(self.changed(workspace, moved, last=True), r"op 'shift\d/\w+' does not agree")
        self.assertIn("changed.om", self.refusal(self.folder / "changed.om"))

    def test_a_lost_event_is_found_between_two_portable_launches(self):
        self.compile(ATTACHED, OLD)
        self.write("lost.om", with_tasks((self.folder / "model.om").read_bytes(), without_event(0)))
        self.assertRegex(self.omc("verify", "lost.om", status=1).stdout,
                         "dependency: 'shift0/add' .* may start before 'shift0/sum'")
