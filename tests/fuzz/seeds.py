"""Fills the folder given: a first corpus for each parser, and in `files` all else that fuzz_parsers.cpp reads.

omc must accept each seed that is meant to be valid, since a fuzzer seldom gets past a refusal by itself.
"""

import csv
import io
import json
import re
import shutil
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy
from onnx import TensorProto, helper

import atc_like
from atc_gears import Geared
from harness import BUILD, OMC, ROOT, TESTDATA, graph, node, tensor
from kernel_files import ascend_elf
from onnx_models import body, f32, model, op
from test_branches import NESTED, branching, choice
from test_damage import EVERY_KIND, GEARS_AND_BRANCHES
from test_onnx_loops import loop, scan
from test_ranks import HcclModel

FOLDER = Path(sys.argv[1]).resolve()
FILES = FOLDER / "files"
ONNX_TESTS = Path("/usr/share/libonnx-testdata/data/node")
RELEASE = TESTDATA / "releases/0.1.0"
RAW = tensor("x", [atc_like.Model.SIZE], "uint8")
counts = Counter()


def as_bytes(content):
    if hasattr(content, "SerializeToString"):
        return content.SerializeToString()
    if isinstance(content, dict):
        content = json.dumps(content, separators=(",", ":"))
    return content.encode() if isinstance(content, str) else content


def add(parser, content):
    corpus = FOLDER / parser / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    counts[parser] += 1
    (corpus / f"seed{counts[parser]}").write_bytes(as_bytes(content))


def write(name, content):
    (FILES / name).write_bytes(as_bytes(content))
    return name


def read(name):
    return (FILES / name).read_bytes()


def omc(*words):
    done = subprocess.run([OMC, *words], cwd=FILES, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"a seed is not valid: omc {' '.join(words)}\n{done.stderr}")


def compile_as(name, source, *flags):
    """Writes NAME.json or NAME.onnx, and from it NAME.om and the reports in NAME/."""
    path = write(name + (".json" if isinstance(source, dict) else ".onnx"), source)
    omc("compile", path, f"--output={name}", f"--dump={name}", "--effort=fast", *flags)


def add_om(data):
    for parser in ("om", "om_shown", "om_compiled"):
        add(parser, data)


def with_gears(gears, shape=(-1, 16), **fields):
    return {"omc_graph": 1, "inputs": [tensor("x", shape)], "dynamic": "batch_size", "gears": gears, "outputs": ["y"],
            **fields}


def descriptions():
    """Yields a name, a description and the flags to compile it with. Later ones link the results of earlier ones."""
    for name in ("attached_streams", "super_kernel"):
        yield name, json.loads(read(f"{name}.json")), []
    yield "every_kind", EVERY_KIND, []
    yield "portable", EVERY_KIND, ["--cann_version=8.5", "--external_weight=1"]
    yield "kirin", graph([node("a", ["x"]), node("b", ["a"])], soc_version="KirinX90"), []
    yield "profiled", graph([
        node("a", ["x", "", "w"], workspaces=[64], attrs={"k": [1, 2], "s": "t", "f": 0.5}, tiling="00ff"),
        node("b", ["a"], stream="side", in_place=[[0, 0]], core="mix", tiling="01", tiling_key=2),
        {"name": "v", "op": "Slice", "inputs": ["a"], "outputs": [tensor("v", [8])], "view": True, "view_offset": 32},
        node("s/c", ["x", "v"], super_kernel="s", after=["b"]), node("s/d", ["s/c"], super_kernel="s", alias=[[0, 0]])],
        ["s/d", "v", "w"], constants=[dict(tensor("w", [2]), values=[1, 2.5])]), []
    yield "linked_kernels", graph([
        node("n1", ["x", "w"], kernel="k", fills=[{"target": "o0", "dtype": "float16", "value": 1.5}], collective="tp"),
        node("b", ["x"], core="mix", ratio="1:1", synchronises=True, schedule_mode=1, collective="dp"),
        node("c", ["n1", "b"], builtin=True, kernel="TopK", attrs={"sorted": True})],
        constants=[dict(tensor("w", [4]), file="data.bin", offset=8)], kernels={"k": {"binary": "k.o"}}), []
    fork = [node("p", ["x"]), node("q", ["x"], stream="side"), node("r", ["p", "q"])]
    yield "branches", branching(choice((fork, "r"), ([], "x"))), []
    yield "geared", GEARS_AND_BRANCHES, []
    yield "dims", with_gears([{"dims": dims, "nodes": [node("y", ["x"], dims)]} for dims in ([1, 416], [2, 832])],
                             (-1, -1), dynamic="dims", input_order=["x"]), []
    for rows in (1, 2):
        compile_as(f"rows_{rows}", graph([node("y", ["x"], (rows, 16))], inputs=[tensor("x", (rows, 16))]))
    yield "geared_models", with_gears([{"dims": [rows], "model": f"rows_{rows}.om"} for rows in (1, 2)]), []
    yield "annotated", graph([
        {"name": "3a", "model": "foreign.om", "inputs": ["x"], "outputs": ["p"], "stream": "side"},
        node("3b/y", ["p"], module_path="layers.0"), node("3b/concat", ["p", "3b/y"]),
        {"name": "head", "model": "portable.om", "inputs": ["3b/concat"], "outputs": ["q"], "after": ["3a"]},
        node("head/fc", ["q"], op="MatMul")], inputs=[RAW]), []


def seed_foreign_files():
    two_streams = atc_like.chain(2)
    two_streams.cache(atc_like.PREFETCH, 1, atc_like.BASE)
    two_streams.kernel("side", ["x"], 1, stream=1)
    arrived = two_streams.event("side", 1, 0)
    write("foreign.om", atc_like.chain(3).finish(["n2"]))
    hccl = HcclModel().hccl("sum", "HcomAllReduce").hccl("send", "HcomSend", target=1).hccl("take", "HcomReceive")
    for data in (read("foreign.om"), two_streams.finish(["side"], wide=False, after=[arrived]), Geared().file(),
                 hccl.finish(["sum"]), (RELEASE / "model.om").read_bytes()):
        add_om(data)
    write("links_input.json", graph([{"name": "part", "model": "om_compiled.input", "inputs": ["x"], "outputs": ["y"]}],
                                    ["y"], inputs=[RAW]))
    omc("export", "foreign.om", "--output=.")
    add("description", json.loads(read("graph.json")))


def seed_descriptions():
    for name, description, flags in descriptions():
        compile_as(name, description, *flags)
        add("description", description)
        add_om(next(FILES.glob(f"{name}.om*")).read_bytes())
        add("tasks_json", json.loads(read(f"{name}/tasks.json")))
    add("tasks_json", json.loads((RELEASE / "tasks.json").read_bytes()))


def onnx_models():
    yield model([loop(["count", "", "x"])], {"x": [2]}, constants={"count": numpy.int64(3)})
    yield model([loop("count go x")], {"x": [2]}, constants={"count": numpy.int64(2), "go": True})
    yield model([scan(scan_input_directions=[0, 1])], {"state": [2], "a": [3, 2], "b": [3, 2]})
    static = model(NESTED.graph.node, {"x": [2, 8], "c": ([1], "bool"), "d": ([1], "bool")})
    yield static
    decided = op("If", "c", "y", then_branch=body([op("Neg", "x", "t")]), else_branch=body([op("Abs", "x", "e")]))
    yield model([decided], {"x": [2]}, constants={"c": True})
    twice = helper.make_function("own", "Twice", ["a"], ["b"], [op("Add", "a a", "b")], [helper.make_opsetid("", 17)])
    called = model([op("Twice", "x", "t", domain="own"), op("AllReduce", "t", "y", domain="com.microsoft")], {"x": [2]},
                   functions=[twice])
    called.opset_import.extend([helper.make_opsetid("own", 1), helper.make_opsetid("com.microsoft", 1)])
    yield called
    # The weight is too large for the folds of small constants.
    folded = model([op("Transpose", "w", "t"), op("Cast", "t", "h", to=TensorProto.FLOAT16), op("Add", "x h", "y")],
                   {"x": ([1], "float16")})
    weight = folded.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[257, 256], data_location=1)
    for key, value in (("location", "data.bin"), ("offset", "8"), ("length", str(257 * 256 * 4))):
        weight.external_data.add(key=key, value=value)
    yield folded


def seed_onnx():
    for proto in onnx_models():
        compile_as("seed", proto)
        add("onnx", proto)
    for path in sorted(ONNX_TESTS.glob("*/model.onnx")):
        if path.stat().st_size < 4000:
            add("onnx", path.read_bytes())
    write("open_dims.onnx", model([op("Relu", "x", "r", name="relu"), op("Mul", "m w", "y", name="mul")],
                                  {"x": ["n", 3, "h", "w"], "m": ["n", 1]}, ["r", "y"], {"w": f32(2)}))
    order = "input_shape input_format out_nodes output_type dynamic_batch_size dynamic_image_size dynamic_dims dims"
    for flags in (dict(input_shape="x:1,3,4,4;m:1,1", out_nodes="relu:0;mul:0", output_type="FP16"),
                  dict(input_shape="x:-1,3,4,4;m:-1,1", dynamic_batch_size="1,2", output_type="relu:0:FP16"),
                  dict(input_shape="x:1,3,-1,-1;m:1,1", dynamic_image_size="4,4;416,832", input_format="NCHW"),
                  dict(input_shape="x:-1,3,-1,2;m:-1,1", dynamic_dims="1,2,1;2,300,2"),
                  dict(dims="n:-1;h:-1;w:2", dynamic_dims="1,2;3,4"), dict(dims="n:1;h:2;w:3", out_nodes="y")):
        omc("compile", "open_dims.onnx", "--output=seed", *(f"--{name}={value}" for name, value in flags.items()))
        add("onnx_flags", "\n".join(flags.get(name, "") for name in order.split()))


def seed_kernels():
    with open(TESTDATA / "kernel_metadata/cases.tsv", newline="") as table:
        cases = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    for number, case in enumerate(cases):
        meta = json.loads((TESTDATA / f"kernel_metadata/{case['case']}.json").read_bytes())
        fields = json.loads(case["node"])
        write(meta["binFileName"] + meta["binFileSuffix"], ascend_elf(*case["symbols"].split()))
        for key in ("outputs", "copies", "scope_options"):
            fields.pop(key, None)
        nodes = [dict(fields, name=name, op="Op", outputs=[tensor(name, [64], "float32")]) for name in "ab"]
        write(f"metadata_user_{number}.json", graph(
            nodes, ["a", "b"], kernels={"Op": {"meta": "kernel_meta.input"}}, soc_version=case["chip"],
            inputs=[tensor(name, [64], "float32") for name in fields["inputs"] if name]))
        add("kernel_meta", bytes([number]) + as_bytes(meta))
    for section in (struct.pack("<HHI", 2, 4, 1), struct.pack("<HHIQ", 14, 12, 0, 2 ** 40)):
        add("kernel_binary", ascend_elf("k", "k_70_mix_aic", "k_70_mix_aiv", sections={".ascend.meta.k": section}))

    compile_as("unlinked", graph([node("a", ["x", ""], attrs={"axis": [1], "alpha": 0.5})]))
    write("k.json", {"binFileName": "k", "kernelName": "k", "magic": "RT_DEV_BINARY_MAGIC_ELF_AIVEC", "blockDim": 8})
    library = json.loads(read("unlinked/missing_kernels.json"))
    entries = next(key for key, value in library.items() if isinstance(value, list))
    for filled in (dict(meta="k.json"), dict(builtin=True, builtin_attrs={"dst_type": 3}),
                   dict(binary="k.o", kernel="k", core="mix", block_dim=2, args="{i_instance0*}{o_instance0*}{ws0*}{t}",
                        tiling="0102", workspaces=[64], cost_us=3, ratio="1:1", fills=[{"target": "ws0"}])):
        seed = {**library, entries: [{**library[entries][0], **filled}]}
        omc("compile", "unlinked.json", "--output=seed", f"--kernel_library={write('library.json', seed)}")
        add("kernel_library", seed)


def seed_annotations():
    for rules in (json.loads(read("inception_annotations.json")), {"omc_annotations": 1, "rules": [
            {"op": ["Op"], "collective": "tp", "cost_us": 2},
            {"match": "layers\\.(\\d+)", "core": "mix", "block_dim": 2},
            {"match": "(fc)$|^z", "alias": [[0, 0]], "in_place": [], "fusable": False, "stream": "s\\1"}]}):
        omc("compile", "annotated.json", "--output=seed", f"--annotations={write('rules.json', rules)}")
        add("annotations", rules)


def seed_profiles():
    for text in ('Op Name,Task Type,Task Duration(us),Block Num\r\na,AI_CORE,1.5\t,4\r\n"c,""",MIX_AIV,N/A,2\r\n',
                 'Name,Accelerator Core,Duration(us),Block Dim,Mix Block Dim\nsk_1_s_start_c,MIX_AIC,3,20,40\nc,"MIX',
                 '\ufeffsep=;\nTitle\nOp Name;Task Duration(us);Mix Block Dim\nb;"1.234,5";0\n',
                 "Op Name\tTask Duration(us)\tTask Type\nb\t1 200.5\tMIX_AIV\nOp Name\tTask Duration(us)\ns/c\t3\n"):
        omc("compile", "profiled.json", "--output=seed", f"--profile={write('profile.csv', text)}")
        add("profile", text)


def seed_plan_cache():
    for name, plugin in (("mixture_of_experts", "mixture_of_experts"), ("plugin_attention", "prefix_attention")):
        omc("compile", f"{name}.json", "--output=seed", "--plan_cache=plans",
            f"--op_plugin={BUILD}/testdata/plugins/lib{plugin}.so")
    for number, entry in enumerate(sorted((FILES / "plans").iterdir())):
        add("plan_cache", bytes([number]) + entry.read_bytes().split(b"\n", 2)[2])
    kernel = b"\x0a\x08\x52\x06{ws0*}\x58\x01\x8a\x01\x01k"
    task = b"\x10\x32\xa2\x01" + bytes([len(kernel)]) + kernel
    sized = struct.pack("<I", len(task)) + task
    add("task_plan", struct.pack("<2I", 1, 2) + 2 * sized + struct.pack("<9I", 2, 0, 1, 1, 0, 1, 1, 1, 1))


def seed_replay():
    for array in (numpy.float16(1), numpy.arange(6, dtype=">i4").reshape(2, 3), numpy.ones((2, 3, 2), bool, "F")):
        for version in ((1, 0), (3, 0)):
            numpy.lib.format.write_array(saved := io.BytesIO(), numpy.asanyarray(array), version)
            add("npy", saved.getvalue())
    numpy.save(FILES / "x.npy", numpy.ones((16, 16), "float16"))
    for flags in ("0:x=x.npy\n1:s/d=x.npy\n0:s/d=1:x\na", "\n\n\n1:b"):
        add("replay_flags", flags)


def seed_small_languages():
    add("args_format", "{ffts_addr}{i0*}{i2}{i_desc2}{o*}{o_instance1*}{ws*}{t}{#.32b7}{}{hi.hcom0*}{t_ffts.tail}")
    add("args_format", "{skn1i0}{skn2#42}{skn1event_addr9*}{tiling_context.block_dim}{*op_type}{overflow_addr}{.32b}")
    add("options", '"early-start=1: stream-fusion=0:split-mode=4:func-align=512:preload-code=max:debug-aic-num=2"')
    add("options", "strict-scope-check=abort:dcci_before_kernel_start=A,B.*:compile-options=-g,-O2:debug-sync-all=1")
    add("source_scan", read("super_kernel.asc"))
    add("source_scan",
        '/* c */ R"x(WaitPreTaskEnd();)x" \'"\' 1\'0 Set\\\nNextTaskStart<A<B>, true>(); // WaitPreTaskEnd')


def write_dictionary():
    """The keys and the fixed values of the JSON formats, which the fuzzer puts into its inputs."""
    schemas = "".join(path.read_text() for path in (ROOT / "schemas").glob("*.json"))
    words = sorted(set(re.findall(r'"(\w+)"', schemas)))
    (FOLDER / "words").write_text("".join(f'"\\"{word}\\""\n' for word in words))


shutil.rmtree(FILES, ignore_errors=True)
shutil.copytree(TESTDATA / "examples", FILES)
shutil.copytree(TESTDATA / "refit", FILES / "refit")
write("k.o", ascend_elf("k"))
write("data.bin", bytes(range(256)) * 1100)
for step in (seed_foreign_files, seed_descriptions, seed_onnx, seed_kernels, seed_annotations, seed_profiles,
             seed_plan_cache, seed_replay, seed_small_languages, write_dictionary):
    step()
for name in ("model.om", "old.onnx"):
    add("refit", read(f"refit/{name}"))
