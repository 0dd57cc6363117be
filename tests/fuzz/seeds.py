"""Writes a first corpus for each parser under the folder given."""

import io
import json
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy

from harness import OMC, TESTDATA, graph, node, tensor

FOLDER = Path(sys.argv[1])
ONNX_TESTS = Path("/usr/share/libonnx-testdata/data/node")


def add(parser, content):
    corpus = FOLDER / parser / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    counts[parser] = counts.get(parser, 0) + 1
    (corpus / f"seed{counts[parser]}").write_bytes(content.encode() if isinstance(content, str) else content)


def descriptions():
    for name in ("attached_streams", "super_kernel"):
        yield json.loads((TESTDATA / f"examples/{name}.json").read_text())
    yield graph([node("a", ["x", "", "w"], workspaces=[64], attrs={"k": [1, 2], "s": "t", "f": 0.5}, tiling="00ff"),
                 node("b", ["a"], stream="side", in_place=[[0, 0]], core="mix", tiling="01", tiling_key=2),
                 {"name": "v", "op": "Slice", "inputs": ["a"], "outputs": [tensor("v", [8])], "view": True,
                  "view_offset": 32},
                 node("c", ["x", "v"], alias=[[0, 0]], after=["b"])],
                ["c", "v", "w"], constants=[dict(tensor("w", [2]), values=[1, 2.5])])
    yield graph([node("a", ["x"]), node("b", ["a"])], soc_version="KirinX90")


def task_plan():
    kernel = b"\x0a\x08\x52\x06{ws0*}\x58\x01\x8a\x01\x01k"
    task = b"\x10\x32\xa2\x01" + bytes([len(kernel)]) + kernel
    sized = struct.pack("<I", len(task)) + task
    return struct.pack("<2I", 1, 2) + 2 * sized + struct.pack("<9I", 2, 0, 1, 1, 0, 1, 1, 1, 1)


def arrays():
    for array in (numpy.float16(1), numpy.arange(6, dtype=">i4").reshape(2, 3), numpy.ones((2, 3, 2), bool, "F")):
        for version in ((1, 0), (3, 0)):
            numpy.lib.format.write_array(saved := io.BytesIO(), numpy.asanyarray(array), version)
            yield saved.getvalue()


counts = {}
files = FOLDER / "description/files"
shutil.copytree(TESTDATA / "examples", files, dirs_exist_ok=True)
for description in descriptions():
    text = json.dumps(description, separators=(",", ":"))
    add("description", text)
    (files / "seed.json").write_text(text)
    subprocess.run([OMC, "compile", "seed.json", "--output=out/seed", "--dump=out"], cwd=files, check=True,
                   capture_output=True)
    add("om", next(files.glob("out/seed.om*")).read_bytes())
    add("tasks_json", (files / "out/tasks.json").read_bytes())
    shutil.rmtree(files / "out")
add("annotations", (TESTDATA / "examples/inception_annotations.json").read_bytes())
add("annotations", json.dumps({"omc_annotations": 1, "rules": [
    {"op": ["Op"], "collective": "tp", "core": "mix", "block_dim": 2},
    {"match": "(a)|b", "alias": [[0, 0]], "in_place": [], "fusable": False, "stream": "s\\1"}]}))
(FOLDER / "annotations/model.json").write_text(json.dumps(graph(
    [node("3a/x", ["x"]), node("3a/y", ["x"], module_path="layers.0"), node("3a/concat", ["3a/x", "3a/y"]),
     node("head/fc", ["3a/concat"], op="MatMul")])))
add("args_format", "{ffts_addr}{i0*}{i2}{i_desc2}{o*}{o_instance1*}{ws*}{t}{#.32b7}{}{hi.hcom0*}{t_ffts.tail}")
add("args_format", "{skn1i0}{skn2#42}{skn1event_addr9*}{tiling_context.block_dim}{*op_type}{overflow_addr}{.32b}")
add("task_plan", task_plan())
add("options", '"early-start=1: stream-fusion=0:split-mode=4:func-align=512:preload-code=max:debug-aic-num=2"')
add("options", "strict-scope-check=abort:dcci_before_kernel_start=A,B.*:compile-options=-g,-O2:debug-sync-all=1")
add("source_scan", (TESTDATA / "examples/super_kernel.asc").read_bytes())
add("source_scan", '/* c */ R"x(WaitPreTaskEnd();)x" \'"\' 1\'0 Set\\\nNextTaskStart<A<B>, true>(); // WaitPreTaskEnd')
add("profile", 'Op Name,Task Type,Task Duration(us),Block Num\r\na/b,AI_CORE,1.5\t,4\r\n"c,""",MIX_AIV,N/A,2\r\n')
add("profile", 'Name,Accelerator Core,Duration(us),Block Dim,Mix Block Dim\nsk_1_a_start_b,MIX_AIC,3,20,40\nc,"MIX')
add("profile", '\ufeffsep=;\nTitle\nOp Name;Task Duration(us);Mix Block Dim\nb;"1.234,5";0\n')
for content in arrays():
    add("npy", content)
for model in sorted(ONNX_TESTS.glob("*/model.onnx")):
    if model.stat().st_size < 4000:
        add("onnx", model.read_bytes())
