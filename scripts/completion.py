"""Prints Bash's completion for the omc given: its commands, their flags, and the values of flags that have a list."""

import re
import subprocess
import sys

from help_text import Help, help_of_commands

# Bash splits `--format=js` into three words. Where this offers nothing, `-o default` makes it offer files.
FUNCTION = """\
_omc() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} offers=
  if [[ $word == = ]]; then
    word=
  elif [[ $before == = ]]; then
    before=${COMP_WORDS[COMP_CWORD - 2]}
  elif [[ $word == -* ]]; then
    before=flag
  elif ((COMP_CWORD == 1)) || [[ $before == help ]]; then
    before=command
  fi
  [[ $command != -* ]] || command=
  case "$command $before" in
%s
  esac
  mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$word")
  [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
  return 0
}
complete -o default -F _omc omc"""


def values_of(omc: str, command: str, flag: str) -> list[str]:
    """omc lists the values of such a flag when it refuses another."""
    refusal = subprocess.run([omc, *command.split(), f"{flag}=?"], capture_output=True, text=True).stderr
    listed = re.search(r"(?:expected one of|omc knows) ([^;\n]+)", refusal)
    return listed[1].split(", ") if listed else []


def offers_of(omc: str, text: Help) -> dict[str, list[str]]:
    """What to offer after each pattern of FUNCTION's `case`."""
    offers: dict[str, list[str]] = {}
    flags = []
    for name, _ in text.arguments:
        flag, *value = name.removeprefix("-h,").split()
        if not flag.startswith("--"):
            continue
        flags.append(flag + "=" if value else flag)
        if value and (values := values_of(omc, text.command, flag)):
            offers[f"'{text.command} {flag}'"] = values
    return {f"'{text.command} flag'": flags, **offers}


def main(omc: str) -> None:
    texts = help_of_commands(omc)
    offers = {"*' command'": [text.command for text in texts if text.command]}
    for text in texts:
        offers |= offers_of(omc, text)
    print(FUNCTION % "\n".join(f"    {pattern}) offers='{' '.join(words)}' ;;" for pattern, words in offers.items()))


if __name__ == "__main__":
    main(sys.argv[1])
