"""Every key of a kernel's metadata is honoured, or refused by name; binaries are held against their entries."""

import csv
import json
import re
import struct

from harness import TESTDATA, graph, node, tensor
from kernel_files import MIX, KernelFileTest, ascend_elf

CASES = TESTDATA / "kernel_metadata"
TILING_DATA = 12
PLAIN = "{i_instance0*}{o_instance0*}"
PACKAGE = {"blockDim": -1, "opParaSize": 24, "kernelList": [{"kernelName": "k_3"}, {"kernelName": "k_70"}]}

# What the first op's attributes must have, for the cases of cases.tsv whose result names some.
ATTRS = {
    "batch_mode": {"_soft_sync_schedule_mode": 1, "_inter_core_sync": 1},
    "sync_without_mode": {"_inter_core_sync": 1},
    "sync_old_key": {"_mode_in_args_first_field": 1},
    "ratio_1_1": {"_task_ratio_cube_vector": [1, 1], "_task_ratio": 1},
    "placeholder_inputs": {"optionalInputMode": "gen_placeholder"},
    "overflow_slot": {"globalworkspace_type": 0},
    "local_memory": {"local_memory_size": 24576},
    "local_memory_with_tiling": {"local_memory_size": 24576},
    "fusion_local_memory": {"local_memory_size": 24576},
    "package_complete": {"_kernel_list_first_name": "package_complete_3", "op_para_size": 24, "tvm_blockdim": 5},
    "package_ratio_by_key": {"_task_ratio_cube_vector": [0, 1], "_mix_is_aiv": 1, "_inter_core_sync": 1},
    "run_info": {"tvm_blockdim": 9},
}
MODES = {"batch_mode": [1, 1], "sync_without_mode": [1, 1], "sync_old_key": [1, 1], "run_info": [1], "ratio_1_1": [0]}
# The kind of core and the block count of the SuperKernel.
FUSED = {"ratio_0_1": ("aiv", 40), "ratio_1_0": ("aic", 18), "fusion_key_absent": ("aiv", 6)}
WARNINGS = {"fusion_key_absent": "supportSuperKernel", "fusion_local_memory": "localMemorySize"}


class Cases(KernelFileTest):
    def describe(self, row):
        meta, fields = json.loads((CASES / f"{row['case']}.json").read_bytes()), json.loads(row["node"])
        self.write("meta.json", meta)
        self.write(meta["binFileName"] + meta["binFileSuffix"], ascend_elf(*row["symbols"].split()))
        copies, options = fields.pop("copies", "1"), fields.pop("scope_options", "")
        nodes = [dict(fields, name=f"n{at}", op="Op", outputs=[tensor(f"n{at}", [64], "float32")])
                 for at in range(int(copies[0]))]
        if "chained" in copies:
            nodes[1]["inputs"] = ["n0"]
        return graph(nodes, kernels={"Op": {"meta": "meta.json"}}, soc_version=row["chip"],
                     super_kernels={"s": {"options": options}} if options else {},
                     inputs=[tensor(name, [64], "float32") for name in fields["inputs"] if name])

    def check(self, row):
        case, description = row["case"], self.describe(row)
        if row["verdict"] == "refuse":
            key = re.search(r"naming (\w+)", row["result"])[1]
            self.assertRegex(self.refusal(description), f"node 'n0'(.*meta.json.*'{key}'|.*'{key}'.*meta.json)")
            return
        self.build(description)
        self.assertRegex(self.warnings, WARNINGS.get(case, r"\A\Z"))
        if case in FUSED:
            self.assertEqual([(task["core"], task["block_dim"]) for task in self.work], [FUSED[case]])
            return self.assert_survives("model.json")
        if slots := re.search(r"slots(?: are|:) (\{\S*\})", row["result"]):
            self.assertEqual(self.work[0]["args_format"], slots[1])
        self.assertLessEqual(ATTRS.get(case, {}).items(), self.attrs_of("n0").items())
        self.assertEqual(self.modes(), MODES.get(case, self.modes()))
        self.assertEqual([task["type"] for task in self.work].count("MEMCPY_ASYNC"), case.startswith("clean"))
        if case == "local_memory_with_tiling":
            self.assertEqual(struct.unpack_from("<I", self.parsed().partitions[TILING_DATA], 12 + 5 + 36), (24576,))
        if case == "package_complete":
            payload = self.parsed().tasks[0].child(40)
            self.assertEqual((payload.text(16), payload.text(17)), ("package_complete", "package_complete_3"))
        if case == "run_info":
            self.assertIn(bytes.fromhex("0a0000000b000000"), self.parsed().partitions[TILING_DATA])
        self.assert_survives()


with (CASES / "cases.tsv").open() as table:
    for listed in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
        setattr(Cases, f"test_{listed['case']}", lambda self, row=listed: self.check(row))


def supports(*inputs, output=None):
    def port(fields):
        return {"name": "p", "dtype": "float16", "format": "ND", "paramType": "required", "shape": [-2], **fields}

    return {"supportInfo": {"inputs": [port(fields) for fields in inputs], "outputs": [port(output or {})]}}


class Keys(KernelFileTest):
    def test_further_refusals(self):
        for key, keys, fields in (
                ("wspMode", {"wspMode": True}, {}),
                ("type", {"workspace": {"num": 1, "size": [8], "type": [1]}}, {}),
                ("debugBufSize", {"debugBufSize": 64}, {}),
                ("op_debug_config", {"supportInfo": {"op_debug_config": "dump_cce,oom"}}, {}),
                ("jsonList", {"jsonList": []}, {}),
                ("magic", {"magic": "FFTS_BINARY_MAGIC_ELF_MIX_AIC"}, {}),
                ("taskRation", {**MIX, "taskRation": "2:1"}, {}),
                ("runInfo", {"runInfo": {"block_dim": 2}}, {}),
                ("aicpu_block_dim", {"runInfo": {"aicpu_block_dim": 4}}, {"args": "{i*}{o*}"}),
                ("oriOpParaSize", {"opParaSize": 16, "oriOpParaSize": 1}, {"tiling": "0102"}),
                ("intercoreSync", {"intercoreSync": 1, "blockDim": 49}, {}),
                ("parameters", {"parameters": [1, 0]}, {}),
                ("parameters", {"parameters": [0, 0, 1]}, {}),
                ("parameters", {"parameters": [0, 1]}, {"alias": [[0, 0]]}),
                ("supportInfo", supports({"dtype": "float32"}), {}),
                ("supportInfo", supports({"dtype": "float32"}), {"args": "{#1}{i*}{o*}"}),
                ("supportInfo", supports({}, output={"shape": [-1, 8]}), {}),
                ("supportInfo", supports({"format": "FRACTAL_NZ"}), {}),
                ("supportInfo", supports({}, {}), {}),
                ("supportInfo", supports({}), {"inputs": ["x", "x"]})):
            with self.subTest(keys=keys, fields=fields):
                description = self.with_kernel([{**node("a", ["x"]), **fields}], **keys)
                self.assertRegex(self.refusal(description), f"node 'a'.*k.json.*'{key}'")

    def test_what_is_harmless(self):
        for keys in ({"debugOptions": "", "debugBufSize": 0, "wspMode": False, "compress_parameters": [],
                      "dynamicParamMode": "unfolded", "batchBindOnly": 1, "KBHit": 0, "parameters": [None, 0]},
                     supports({"shape": [-1, 16], "format": "NCHW"}, {"paramType": "optional"}),
                     supports({"format": "FRACTAL_NZ", "format_match_mode": "FormatAgnostic"}),
                     {"globalworkspace_spec_workspace": {"size": 32, "type": 0}}):
            with self.subTest(keys):
                self.build(self.with_kernel([node("a", ["x"])], **keys), "--require_kernels")
                self.assertEqual((self.warnings, self.work[0]["args_format"]), ("", PLAIN))

    def test_a_kernel_that_no_node_runs_is_not_refused(self):
        self.compile(self.with_kernel([node("a", ["x"], op="Other")], wspMode=True))

    def test_absent_outputs_get_null_slots(self):
        keys = {"optionalOutputMode": "gen_placeholder", "supportInfo": {"outputs": [None, None]}}
        self.build(self.with_kernel([node("a", ["x", ""])], **keys))
        self.assertEqual(self.work[0]["args_format"], PLAIN + "{}")

    def test_an_entry_overrides_the_sync_of_its_binary(self):
        entries = [{"kernelName": "k_3", "crossCoreSync": 0}, {"kernelName": "k_x", "tilingKey": 70}]
        nodes = [node(f"n{key}", ["x"], tiling_key=key) for key in (3, 70)]
        exported = self.export(self.with_kernel(nodes, kernelList=entries, intercoreSync=1))
        self.assertEqual([made.get("synchronises") for made in exported["nodes"]], [None, True])

    def test_an_open_size_may_be_written_with_a_point(self):
        self.build(self.with_kernel([node("a", ["x"], block_dim=3, workspaces=[64])], blockDim=-1.0,
                                    workspace={"num": 1, "size": [-1.0]}))
        self.assertEqual(self.work[0]["block_dim"], 3)

    def test_a_declared_launch_needs_the_symbol_of_one_entry(self):
        launch = {"kernel": "Op", "block_dim": 2, "args": PLAIN}
        description = self.with_kernel([{"name": "a", "op": "Op", "inputs": ["x"], "outputs": [tensor("a")],
                                         "launches": [launch]}], symbols=["k_3", "k_70"], **PACKAGE)
        self.assertRegex(self.refusal(description), "node 'a': launch 0.*k.json.*'kernelList'")
        description["kernels"]["Op"]["symbol"] = "k_70"
        self.compile(description, "--require_kernels")

    def test_stated_arguments_must_have_the_overflow_slot(self):
        keys = {"globalworkspace_spec_workspace": {"size": 32, "type": 0}}
        launched = {"name": "a", "op": "Op", "inputs": ["x"], "outputs": [tensor("a")],
                    "launches": [{"kernel": "Op", "args": PLAIN}]}
        for user in (node("a", ["x"], args=PLAIN), launched):
            self.assertRegex(self.refusal(self.with_kernel([user], **keys), "--soc_version=Ascend310P3"),
                             "node 'a': .*k.json.*'globalworkspace_spec_workspace'")
        for last in ("{overflow_addr}", "{}"):
            self.compile(self.with_kernel([node("a", ["x"], args=PLAIN + last)], **keys), "--soc_version=Ascend310P3")

    def test_a_library_says_what_metadata_says(self):
        keys = {**MIX, "taskRation": "1:1", "intercoreSync": 1, "schedule_mode": 1, "localMemorySize": 64,
                "parameters": [None, {"dtype": "float16", "init_value": 2}], **PACKAGE}
        call = {"block_dim": 4, "tiling": "01", "tiling_key": 70}
        stated = {"binary": "k.o", "kernel": "k", "magic": MIX["magic"], "core": "mix", "ratio": "1:1",
                  "synchronises": True, "schedule_mode": 1, "local_memory": 64, "first_entry": "k_3", "max_tiling": 24,
                  "fills": [{"target": "o0", "dtype": "float16", "value": 2}], "fusable": False}
        description = graph(self.with_kernel([node("a", ["x"])], symbols=["k_3", "k_70"], **keys)["nodes"])
        types = [{"dtype": "float16", "shape": [16, 16]}]

        def library(entry):
            content = {"omc_kernel_library": 1, "kernels": [
                {"soc_version": "Ascend910B1", "op": "Op", "inputs": types, "outputs": types, **entry}]}
            self.assert_matches_schema(content, "kernel_library.schema.json")
            return f"--kernel_library={self.write('library.json', content)}"

        self.compile(description, library({"meta": "k.json", **call}), "--require_kernels", name="by_meta")
        self.compile(description, library({**stated, **call}), "--require_kernels")
        self.assertEqual(self.model_bytes(), self.model_bytes("by_meta"))
        self.assertRegex(self.refusal(description, library({"meta": "k.json"})), "node 'a'.*k.json.*'blockDim'")
        wrong = library({**stated, **call, "fills": [{"target": "ws0"}]})
        self.assertRegex(self.refusal(description, wrong), "node 'a'.*no workspace 0")


class Binaries(KernelFileTest):
    def linking(self, binary, **fields):
        self.write("k.o", binary)
        return graph([node("a", ["x"], kernel="k", **fields)], kernels={"k": {"binary": "k.o"}})

    def test_a_miss_is_a_warning_or_an_error(self):
        syncs = {".ascend.meta.k": struct.pack("<HHI", 2, 4, 1)}
        for binary, fields, cause in (
                (b"not a kernel", {}, "no ELF file"),
                (ascend_elf("k")[:-70], {}, "cut short"),
                (ascend_elf("k", machine=62), {}, "machine is 0x3e"),
                (ascend_elf("k", machine=183), {}, "AI CPU"),
                (ascend_elf("k", info=0x02), {}, "no symbol table with a global function"),
                (ascend_elf("other"), {}, "no entry 'k'; it has 'other'"),
                (ascend_elf("k_3", "k_4"), {"tiling_key": 7}, "tiling key 7; it has 3, 4"),
                (ascend_elf("k", sections={".ascend.meta.k": struct.pack("<HH", 2, 9)}), {}, "truncated"),
                (ascend_elf("k", sections=syncs), {}, "synchronises")):
            with self.subTest(cause):
                description, message = self.linking(binary, **fields), f"node 'a': .*k.o .*{cause}"
                self.assertRegex(self.compile(description).stderr, f"warning: {message}")
                self.assertRegex(self.refusal(description, "--require_kernels"), message)
                self.omc("verify", "model.om")
                self.assertIn(cause, self.omc("verify", "model.om", "--require_kernels", status=1).stdout)

    def test_the_names_that_the_runtime_accepts(self):
        keyed = {".ascend.meta.k_1": struct.pack("<HHIQ", 14, 12, 0, 2 ** 40)}
        for binary, fields in ((ascend_elf("k_mix_aic", "k_mix_aiv"), {}),
                               (ascend_elf("k_70_mix_aiv"), {"tiling_key": 70}),
                               (ascend_elf("k__kernel0"), {"tiling_key": 0}),
                               (ascend_elf("k_1", sections=keyed), {"tiling_key": 2 ** 40})):
            self.assertEqual(self.compile(self.linking(binary, **fields), "--require_kernels").stderr, "")
