"""Prints omc(1) for the omc given."""

import sys

from help_text import Help, help_of_commands, output_of


def escaped(text: str) -> str:
    return "\\&" + text.strip().replace("\\", "\\e").replace("-", "\\-")


def section(text: Help) -> list[str]:
    title = text.command or "atc's spelling"
    lines = [f".SS {title}", escaped(text.summary + "."), ".PP", ".B " + escaped(text.usage)]
    for name, meaning in text.arguments:
        lines += [".TP", ".B " + escaped(name), escaped(meaning)]
    return lines + [".PP", "Example:", ".IP", ".EX", *map(escaped, text.example), ".EE"]


def main(omc: str) -> None:
    lines = [f'.TH OMC 1 "" "{output_of(omc, "--version").strip()}"',
             ".SH NAME", "omc \\- offline model compiler for Huawei Ascend NPUs",
             ".SH SYNOPSIS", ".B omc", ".I COMMAND", ".RI [ ARGUMENTS ]",
             ".SH DESCRIPTION",
             "omc allocates streams, turns dependencies into events, plans memory and writes an .om file.",
             "It links kernels and does not compile them. All times that it reports are modelled.",
             ".SH COMMANDS"]
    for text in help_of_commands(omc):
        lines += section(text)
    lines.append(".SH EXIT STATUS")
    for status, meaning in enumerate(["Done.", "verify, diff or replay found something.",
                                      "Bad usage or input. No output file was created or changed.",
                                      "verify found no problem, but the file holds something that it cannot judge."]):
        lines += [".TP", f".B {status}", meaning]
    print("\n".join(lines))


if __name__ == "__main__":
    main(sys.argv[1])
