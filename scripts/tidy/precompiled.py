"""Precompiles the heavy headers for clang-tidy, which would otherwise spend most of its time on reading them again.

One precompiled header for all sources would hide a missing include. So there are several, and a source gets one that
holds only headers which the source includes anyway. They then come first, which could hide what another
header lacks, so each header is also checked alone.
"""

import shlex
import subprocess
from collections import Counter
from concurrent.futures import Executor
from pathlib import Path
from typing import NamedTuple

HEAVY_HEADERS = ["algorithm", "fmt/core.h", "catch2/catch.hpp", "om_graph.pb.h", "support/input.h", "program/program.h",
                 "om/model.h", "graph/graph.h", "analysis/analysis.h", "analysis/survey.h"]
FEWEST_SOURCES = 4  # for fewer, precompiling takes longer than it saves
# Where C++20's modules are allowed, clang-tidy preprocesses each source twice. The project has none.
NO_MODULES = ["-Xclang", "-fno-cxx-modules"]


class Unit(NamedTuple):
    """How the build compiles a source, and every file that it reads for that."""
    command: str
    files: list[str]


class Prelude(NamedTuple):
    """Headers to precompile. Clang takes the result only for sources with the same flags."""
    flags: tuple[str, ...]
    headers: tuple[str, ...]

    def is_part_of(self, other: "Prelude") -> bool:
        return self.flags == other.flags and set(self.headers) <= set(other.headers)


def prelude_of(unit: Unit) -> Prelude:
    words = shlex.split(unit.command)
    flags = words[1:words.index("-MD")]  # the words from there on name the source and the outputs
    included = unit.files[1:]  # the first is the source itself
    headers = [header for header in HEAVY_HEADERS if any(file.endswith("/" + header) for file in included)]
    return Prelude(tuple(flags), tuple(headers))


def precompile(units: dict[Path, Unit], build: Path, plugin: Path, pool: Executor) -> dict[Path, list[str]]:
    """For each source that gains from a precompiled header, the flags that name it."""
    wanted = {source: prelude_of(unit) for source, unit in units.items()}
    common = [prelude for prelude, count in Counter(wanted.values()).items()
              if prelude.headers and count >= FEWEST_SOURCES]
    files = {prelude: build / f"prelude{number}.pch" for number, prelude in enumerate(common)}

    def compiles(prelude: Prelude) -> bool:
        header = files[prelude].with_suffix(".h")
        header.write_text("".join(f'#include "{name}"\n' for name in prelude.headers))
        return subprocess.run(["clang++-16", f"-fplugin={plugin}", *prelude.flags, *NO_MODULES, "-Werror",
                               "-fpch-instantiate-templates", "-x", "c++-header", header, "-o", files[prelude]],
                              cwd=build, capture_output=True).returncode == 0

    # If a header has a warning, its sources are checked without precompiling, so that clang-tidy reports it.
    ready = [prelude for prelude, done in zip(common, pool.map(compiles, common)) if done]
    ready.sort(key=lambda prelude: len(prelude.headers))  # so that the largest one that fits a source comes last
    return {source: ["-include-pch", str(files[prelude])]
            for prelude in ready for source in units if prelude.is_part_of(wanted[source])}
