"""Reads omc's --help. The manual page and the shell completion are made from it, so that they cannot disagree."""

import re
import subprocess
from dataclasses import dataclass


@dataclass
class Help:
    command: str  # empty for atc's spelling, which has none
    summary: str
    usage: str
    arguments: list[tuple[str, str]]  # such as ("--output OUT REQUIRED", "Writes OUT.om")
    example: list[str]


def output_of(omc: str, *words: str) -> str:
    return subprocess.run([omc, *words], check=True, capture_output=True, text=True).stdout


def parsed(command: str, text: str) -> Help:
    body, example = text.split("\nExample:\n")
    summary, usage, arguments = body.split("\n", 2)
    return Help(command, summary, usage.removeprefix("Usage:"),
                re.findall(r"^  (\S.*?)(?: {2,}|\n +)(\S.*)$", arguments, flags=re.M), example.strip().splitlines())


def help_of_commands(omc: str) -> list[Help]:
    """atc's spelling comes last."""
    overview, atc = re.split(r"(?<=\n)\n(?=[^\n]+\nUsage: omc \[)", output_of(omc, "--help"))
    commands = re.findall(r"^  (\w+)  ", overview, flags=re.M)
    return [parsed(command, output_of(omc, command, "--help")) for command in commands] + [parsed("", atc)]
