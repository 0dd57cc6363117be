"""Runs clang-tidy on the sources given, from the top folder: run.py BUILD_FOLDER SOURCE...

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

from precompiled import NO_MODULES, Unit, precompile

TIDY = "clang-tidy-16"
PLUGIN_SOURCE = Path(__file__).with_name("skip_system_headers.cpp")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "omc/clang-tidy"
CORES = len(os.sched_getaffinity(0))


def digest_of_text(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


@functools.cache
def digest_of_file(path: str | Path) -> str:
    """Covers the path too, but not where the clone is."""
    return digest_of_text(str(path).removeprefix(os.getcwd()), hashlib.sha256(Path(path).read_bytes()).hexdigest())


def units_of(build: Path) -> dict[Path, Unit]:
    database = build / "compile_commands.json"
    commands = {Path(entry["directory"], entry["file"]).resolve(): entry["command"]
                for entry in json.loads(database.read_bytes())}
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
    units = units_of(build)
    verdicts = {source: CACHE / digest_of_text(tool, unit.command, *map(digest_of_file, unit.files))
                for source, unit in units.items()}
    to_check = [source for source in sources if source not in verdicts or not verdicts[source].exists()]

    def passes(source: Path) -> bool:
        flags = ["-fno-caret-diagnostics", *NO_MODULES, *preludes.get(source, [])]
        done = subprocess.run([TIDY, f"--load={plugin}", "--config-file=.clang-tidy", "-p", build, "--quiet",
                               *(f"--extra-arg={flag}" for flag in flags), source])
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
