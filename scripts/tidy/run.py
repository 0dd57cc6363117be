"""Runs clang-tidy on each source, and compiles each header alone. From the top folder: run.py BUILD_FOLDER FILE...

A source that passes leaves an empty file in the user's cache folder. Its name is a digest of all that the verdict
depends on: the tool, its configuration, the compiler's flags, and the content of the source and of each header that it
includes. Such a source is not checked again, in this clone or in any other.
"""

import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from precompiled import NO_MODULES, Unit, precompile, prelude_of

TIDY = "clang-tidy-16"
PLUGIN_SOURCE = Path(__file__).with_name("skip_system_headers.cpp")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "omc/clang-tidy"
DATABASE = "with_headers/compile_commands.json"  # in the build folder
CORES = len(os.sched_getaffinity(0))


def digest_of_text(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


@functools.cache
def digest_of_file(path: str | Path) -> str:
    """Covers the path too, but not where the clone is."""
    return digest_of_text(str(path).removeprefix(os.getcwd()), hashlib.sha256(Path(path).read_bytes()).hexdigest())


def write_database(build: Path, sources: list[Path]) -> list[dict[str, str]]:
    """The build's commands, and one for each header. That has the flags of a source in the nearest folder above it."""
    entries: list[dict[str, str]] = json.loads((build / "compile_commands.json").read_bytes())
    flags = {Path(build, entry["file"]).resolve().parent: entry["command"].split(" -MD ")[0] for entry in entries}
    for header in (source for source in sources if source.suffix == ".h"):
        file = os.path.relpath(header, build)
        command = f"{next(flags[folder] for folder in header.parents if folder in flags)} -MD -x c++-header -c {file}"
        entries.append({"directory": str(build), "file": file, "command": command})
    (build / DATABASE).parent.mkdir(exist_ok=True)
    (build / DATABASE).write_text(json.dumps(entries))
    return entries


def units_of(build: Path, sources: list[Path]) -> dict[Path, Unit]:
    database = build / DATABASE
    commands = {Path(build, entry["file"]).resolve(): entry["command"] for entry in write_database(build, sources)}
    # A source that cannot be scanned is left out. It is then checked, and clang-tidy reports why.
    scan = subprocess.run(["clang-scan-deps-16", f"-compilation-database={database}", "-format=experimental-full"],
                          capture_output=True)
    units = {}
    for unit in json.loads(scan.stdout)["translation-units"]:
        files = unit["commands"][0]["file-deps"]  # the source comes first
        source = Path(files[0]).resolve()
        units[source] = Unit(commands[source], files)
    return units


def built_plugin(build: Path, tool: str) -> Path:
    plugin = CACHE / f"{tool}.so"
    if not plugin.exists():
        subprocess.run(["g++", "-std=c++17", "-shared", "-fPIC", "-isystem", "/usr/lib/llvm-16/include", PLUGIN_SOURCE,
                        "-o", build / plugin.name], check=True)
        shutil.move(build / plugin.name, plugin)
    return plugin


def main() -> int:
    build, *sources = (Path(argument).resolve() for argument in sys.argv[1:])
    CACHE.mkdir(parents=True, exist_ok=True)
    own_files = sorted(Path(__file__).parent.glob("*.*"))
    tool = digest_of_text(*map(digest_of_file, (shutil.which(TIDY) or TIDY, ".clang-tidy", *own_files)))
    plugin = built_plugin(build, tool)
    units = units_of(build, sources)
    verdicts = {source: CACHE / digest_of_text(tool, unit.command, *map(digest_of_file, unit.files))
                for source, unit in units.items()}
    to_check = [source for source in sources if source not in verdicts or not verdicts[source].exists()]

    def passes(source: Path) -> bool:
        flags = ["-fno-caret-diagnostics", *NO_MODULES, *preludes.get(source, [])]
        if source.suffix == ".h" and source in units:
            # clang-tidy has seen it in the sources. What is left to know is whether it compiles alone.
            done = subprocess.run(["clang++-16", f"-fplugin={plugin}", *prelude_of(units[source]).flags, *flags,
                                   "-fsyntax-only", "-x", "c++-header", source], cwd=build)
        else:
            done = subprocess.run([TIDY, f"--load={plugin}", "--config-file=.clang-tidy", "--quiet",
                                   "-p", (build / DATABASE).parent, *(f"--extra-arg={flag}" for flag in flags),
                                   source])
        if done.returncode == 0 and source in verdicts:
            verdicts[source].touch()
        return done.returncode == 0

    with ThreadPoolExecutor(CORES) as pool:
        preludes = precompile({source: units[source] for source in to_check if source in units}, build, plugin, pool)
        failed = list(pool.map(passes, to_check)).count(False)
    print(f"clang-tidy: {len(to_check)} checked, {failed} failed; {len(sources) - len(to_check)} had passed before")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
