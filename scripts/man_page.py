"""Prints omc(1), made from the --help of the omc given, so that the two cannot disagree."""

import re
import subprocess
import sys


def output_of(*words: str) -> str:
    return subprocess.run([sys.argv[1], *words], check=True, capture_output=True, text=True).stdout


def escaped(text: str) -> str:
    return "\\&" + text.strip().replace("\\", "\\e").replace("-", "\\-")


def section(title: str, help_text: str) -> list[str]:
    body, example = help_text.split("\nExample:\n")
    summary, usage, arguments = body.split("\n", 2)
    lines = [f".SS {title}", escaped(summary + "."), ".PP", ".B " + escaped(usage.removeprefix("Usage:"))]
    for name, meaning in re.findall(r"^  (\S.*?)(?: {2,}|\n +)(\S.*)$", arguments, flags=re.M):
        lines += [".TP", ".B " + escaped(name), escaped(meaning)]
    return lines + [".PP", "Example:", ".IP", ".EX", *map(escaped, example.strip().splitlines()), ".EE"]


def main() -> None:
    overview, atc = re.split(r"(?<=\n)\n(?=[^\n]+\nUsage: omc \[)", output_of("--help"))
    lines = [f'.TH OMC 1 "" "{output_of("--version").strip()}"',
             ".SH NAME", "omc \\- offline model compiler for Huawei Ascend NPUs",
             ".SH SYNOPSIS", ".B omc", ".I COMMAND", ".RI [ ARGUMENTS ]",
             ".SH DESCRIPTION",
             "omc allocates streams, turns dependencies into events, plans memory and writes an .om file.",
             "It links kernels and does not compile them. All times that it reports are modelled.",
             ".SH COMMANDS"]
    for command in re.findall(r"^  (\w+)  ", overview, flags=re.M):
        lines += section(command, output_of(command, "--help"))
    lines += section("atc's spelling", atc)
    lines.append(".SH EXIT STATUS")
    for status, meaning in enumerate(["Done.", "verify, diff or replay found something.",
                                      "Bad usage or input. No output file was created or changed.",
                                      "verify found no problem, but the file holds something that it cannot judge."]):
        lines += [".TP", f".B {status}", meaning]
    print("\n".join(lines))


if __name__ == "__main__":
    main()
