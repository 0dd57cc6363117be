"""Bash's completion, called with the words into which Bash splits a command line."""

import subprocess

from harness import BUILD, OmcTest

CALL = 'source "$0"; COMP_WORDS=(omc "$@"); COMP_CWORD=$#; _omc; echo "${COMPREPLY[@]}"'


class Completion(OmcTest):
    def offers(self, *words):
        return subprocess.check_output(["bash", "-uc", CALL, BUILD / "omc.bash", *words], text=True).split()

    def test_commands(self):
        self.assertEqual(self.offers("ex"), ["export", "explain"])
        self.assertEqual(self.offers("help", "ve"), ["verify"])

    def test_flags_are_those_of_the_command(self):
        self.assertEqual(self.offers("dump", "m.om", "--ev"), ["--events"])
        self.assertEqual(self.offers("compile", "m.onnx", "--ev"), ["--event_us="])
        self.assertEqual(self.offers("--mod"), ["--mode=", "--model="])

    def test_values(self):
        self.assertEqual(self.offers("compile", "--effort", "="), ["fast", "normal", "high"])
        self.assertEqual(self.offers("dump", "--format", "j"), ["json"])
        self.assertEqual(self.offers("--model", "=", "m", "--soc_version", "=", "Kirin"), ["KirinX90", "Kirin9030"])

    def test_files_are_left_to_the_shell(self):
        self.assertEqual(self.offers("compile", ""), [])
        self.assertEqual(self.offers("compile", "--profile", "=", ""), [])
