"""How omc runs atc: flags, the cache, failures, signals, and models that go to it whole."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy
import onnx

import atc_like
from atc_flags import CONSUMED, GEARS, PASSED_ON, UNCUT
from driving import SANDWICH, STAND_IN, DrivingTest, network
from harness import OMC, TESTDATA

ATC = f"--atc={STAND_IN}"
CACHE = "--atc_cache=cache"
# Starts a child, as atc does, and then hangs. Both ignore SIGTERM.
HANG = """
import os, signal, subprocess, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "300"])
for pid in (os.getpid(), child.pid):
    open(f"{pid}.pid", "w").close()
time.sleep(300)
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def spellings(flags):
    return [f"--{name}={value}" for name, value in flags.items()], \
        [word for name, value in flags.items() for word in (f"--{name}", value)]


class Flags(DrivingTest):
    def test_every_flag_of_atc_is_taken_in_both_spellings(self):
        self.assertEqual(len({*UNCUT, *PASSED_ON, *CONSUMED, *GEARS}), 85)
        self.save(SANDWICH)
        self.write("FILE", "settings")
        self.write_library(PASSED_ON["soc_version"])
        for words in spellings({**PASSED_ON, **CONSUMED}):
            self.with_atc(ATC, "--kernel_library=library.json", *words)
            self.assertEqual([{**run, "model": "", "output": ""} for run in self.runs],
                             [{**PASSED_ON, "framework": "5", "model": "", "output": ""}] * 2)
        for words in spellings({**PASSED_ON, **CONSUMED, **UNCUT, **GEARS}):
            self.with_atc(ATC, *words)
            given = {**PASSED_ON, **CONSUMED, **UNCUT, **GEARS, "output": self.runs[0]["output"]}
            del given["help"], given["display_model_info"]
            self.assertEqual(self.runs, [given])

    def test_what_omc_cannot_do_needs_atc_and_is_not_cut(self):
        self.write("FILE", "settings")
        for name, value in UNCUT.items():
            self.assertRegex(self.refusal(self.save(SANDWICH), f"--{name}={value}"),
                             f"--{name}: not supported: .*--atc=PROGRAM")
            self.assertRegex(self.drive(SANDWICH, f"--{name}={value}").stderr, f"goes to atc whole.*--{name}=")
            self.assertEqual([run["model"] for run in self.runs], ["model.onnx"])

    def test_no_shell_reads_a_value(self):
        text = "a b; $(touch hacked) 'c' \"*\"\n--d"
        self.drive(SANDWICH, f"--optypelist_for_implmode={text}", f"--atc_flag=newer={text}", "--disable_reuse_memory")
        self.assertEqual([self.runs[0][name] for name in ("optypelist_for_implmode", "newer", "disable_reuse_memory")],
                         [text, text, "1"])
        self.assertFalse((self.folder / "hacked").exists())

    def test_the_program_is_looked_up_in_path(self):
        path = f"{STAND_IN.parent}:{os.environ['PATH']}"
        self.drive(SANDWICH, f"--atc={STAND_IN.name}", PATH=path)
        self.assertIn("no program 'no_atc' in PATH", self.drive(SANDWICH, "--atc=no_atc", status=2).stderr)
        self.assertIn("no file that can be run", self.drive(SANDWICH, "--atc=./neg.o", status=2).stderr)

    def test_a_description_does_not_go_to_atc(self):
        done = self.with_atc("compile", TESTDATA / "examples/super_kernel.json", "--output=out", ATC)
        self.assertEqual(self.runs, [])
        self.assertIn("ignoring --atc", done.stderr)

    def test_the_depfile_lists_what_atc_read_and_not_what_it_wrote(self):
        self.write("switches.cfg", "all:off")
        self.drive(SANDWICH, "--depfile=out.d", "--fusion_switch_file=switches.cfg")
        listed = (self.folder / "out.d").read_text()
        for name in ("model.onnx", "neg.o", "switches.cfg", STAND_IN.name):
            self.assertIn(name, listed)
        self.assertNotIn("piece", listed)


class Processes(DrivingTest):
    def pids(self):
        return [int(path.stem) for path in self.folder.glob("*.pid")]

    def test_pieces_compile_side_by_side_up_to_jobs(self):
        three = network("a = Relu x", "b = Neg a", "c = Relu b", "d = Neg c", "y = Relu d")
        meet = "import glob, time\nwhile len(glob.glob('log/*.json')) < 2: time.sleep(0.01)"
        for flags, before, most in (([], "", 1), (["--jobs=2"], meet, 2)):
            running = [0]
            for line in self.drive(three, *flags, before=before).stderr.splitlines():
                running.append(running[-1] + ("is compiling piece" in line) - ("has compiled piece" in line))
            self.assertEqual((max(running), running[-1], len(running)), (most, 0, 7))

    def test_a_failure_shows_atcs_message_and_the_nodes_and_caches_nothing(self):
        second = "if 'n_c' in model.ops: "
        for fault, message in (
                ("print('E19999: \\x1b[2J it broke'); exit(255)", r"exited with status 255[\s\S]*E19999: \\x1b"),
                ("print('noise\\n' * 9999 + 'E10001'); exit(1)", r"the end of what atc printed[\s\S]*E10001"),
                ("import os; os.kill(os.getpid(), 9)", "was ended by signal 9"),
                ("print('E10002'); exit(0)", r"it wrote no 'piece.om'[\s\S]*E10002"),
                ("model.file = lambda: b'rubbish'", "piece.om"),
                ("model.attrs['soc_version'] = 'Ascend310P3'", "are for the Ascend310P3, and not for the Ascend910B1"),
                ("model.tasks[:2] = model.tasks[1::-1]", "does not pass verification"),
                ("model.attrs['attr_model_out_nodes_name'] = ['n_y:0:z']", r"outputs are \['n_y:0:z'\].*\['y'\]"),
                ("model.descriptors['y'][2] = 2", r"float16\[4, 8\].*float32\[4, 8\]")):
            with self.subTest(fault):
                errors = self.drive(SANDWICH, CACHE, before=second + fault, status=2).stderr
                self.assertRegex(errors, rf"error: piece 2 of 2[\s\S]*{message}[\s\S]*'n_c' \(Add\), 'n_y' \(Exp\)")
                self.assertEqual([*self.folder.glob("cache/*"), *self.folder.glob("out*")], [])

    def test_a_failure_ends_the_other_runs(self):
        fail = "import glob, time\nwhile 'n_c' in model.ops:\n time.sleep(0.01)\n if glob.glob('*.pid')[1:]: exit(1)\n"
        self.drive(SANDWICH, "--jobs=2", before=fail + HANG, status=2)
        self.assertEqual(len(self.pids()), 2)
        wait_until(lambda: all(map(has_ended, self.pids())))

    def test_a_signal_ends_atc_and_its_children(self):
        self.assert_ended_by(signal.SIGTERM)

    def test_so_does_the_quit_key(self):
        self.assert_ended_by(signal.SIGQUIT)

    def assert_ended_by(self, number):
        def prepare():
            signal.signal(number, signal.SIG_DFL)  # a shell starts background jobs with SIGQUIT ignored
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        with subprocess.Popen([OMC, *self.command(SANDWICH, CACHE)], cwd=self.folder, env=self.environment(HANG),
                              stderr=subprocess.PIPE, text=True, preexec_fn=prepare) as process:
            wait_until(lambda: len(self.pids()) == 2)
            process.send_signal(number)
            self.assertNotIn("error", process.communicate()[1])
        self.assertEqual(process.returncode, -number)
        wait_until(lambda: all(map(has_ended, self.pids())))
        self.assertEqual([*self.temporary.iterdir(), *self.folder.glob("cache/*"), *self.folder.glob("out*")], [])


class Cache(DrivingTest):
    def count(self, proto, *flags, **options):
        self.drive(proto, CACHE, *flags, **options)
        return len(self.runs)

    def test_only_a_piece_that_changed_is_compiled_again(self):
        self.assertEqual(self.count(SANDWICH), 2)
        first = self.result()
        self.assertEqual((self.count(SANDWICH, "--log=error", "--debug_dir=d"), self.result()), (0, first))
        self.write_library(block_dim=2)
        self.assertEqual(self.count(SANDWICH), 0)
        self.assertNotEqual(self.result(), first)
        for weight, runs in ((1, 1), (1, 0), (2, 1)):
            proto = network("a = Relu x", "b = Neg a", "y = Add b w", constants={"w": numpy.float32(weight)})
            self.assertEqual(self.count(proto), runs)

    def test_flags_their_files_and_the_build_of_atc_are_in_the_key(self):
        proto = network("a = Neg x", "y = Relu a")
        for name in ("atc_stand_in.py", "atc_like.py"):
            self.write(f"cann/bin/{name}", STAND_IN.with_name(name).read_bytes()).chmod(0o755)
        flags = ["--atc=cann/bin/atc_stand_in.py", "--keep_dtype=keep.cfg", "--op_bank_path=bank"]
        self.assertEqual(self.count(proto, *flags), 1)
        for name in ("keep.cfg", "keep.cfg", "bank/chip/conv.json", "cann/bin/atc.bin", "cann/version.info",
                     "opp/version.info", "opp/vendors/mine/kernel.o", "cann/bin/atc_stand_in.py"):
            self.write(name, (self.result(name) if (self.folder / name).exists() else b"") + b"# more\n")
            self.assertEqual(self.count(proto, *flags, ASCEND_OPP_PATH="opp"), 1, name)
        shutil.copy(self.folder / "keep.cfg", self.folder / "moved.cfg")
        self.assertEqual(self.count(proto, *flags, "--keep_dtype=moved.cfg", ASCEND_OPP_PATH="opp"), 0)
        self.assertEqual(self.count(proto, *flags, "--precision_mode=force_fp16", ASCEND_OPP_PATH="opp"), 1)

    def test_linked_folders_and_the_tuning_bank_are_in_the_key(self):
        proto = network("a = Neg x", "y = Relu a")
        for name in ("bank/notes", "tuned/conv.json", "elsewhere/conv.json"):
            self.write(name, "old")
        (self.folder / "bank/chip").symlink_to("../elsewhere")
        (self.folder / "bank/loop").symlink_to(".")
        for name, runs in (("other", 1), ("other", 0), ("elsewhere/conv.json", 1), ("tuned/conv.json", 1)):
            self.write(name, "new")
            self.assertEqual(self.count(proto, "--op_bank_path=bank", TUNE_BANK_PATH="tuned"), runs, name)

    def test_a_file_that_changes_while_atc_runs_leaves_no_entry(self):
        self.write("keep.cfg", "old")
        done = self.drive(SANDWICH, CACHE, "--keep_dtype=keep.cfg", before="open('keep.cfg', 'w').write('new')")
        self.assertIn("changed while atc ran", done.stderr)
        self.assertEqual(list(self.folder.glob("cache/*")), [])

    def test_a_damaged_entry_is_made_anew(self):
        self.count(SANDWICH)
        entry = next(self.folder.glob("cache/*/files/piece.om"))
        entry.write_bytes(entry.read_bytes().replace(b"ELF", b"ELG"))
        self.assertIn("is damaged", self.drive(SANDWICH, CACHE).stderr)
        self.assertEqual((len(self.runs), self.count(SANDWICH)), (1, 0))

    def test_a_whole_models_key_has_its_external_data_and_not_its_output(self):
        proto = network("y = MatMul x w", constants={"w": numpy.ones((8, 64), "float32")})
        onnx.save(proto, str(self.folder / "net.onnx"), save_as_external_data=True, location="weights.bin")
        for output, runs in (("first", 1), ("second", 0)):
            self.with_atc("compile", "net.onnx", f"--output={output}", ATC, CACHE)
            self.assertEqual(len(self.runs), runs)
        self.assertEqual(self.result("first.om"), self.result("second.om"))
        self.write("weights.bin", bytes(2048))
        self.with_atc("compile", "net.onnx", "--output=third", ATC, CACHE)
        self.assertEqual(len(self.runs), 1)
        self.write("inner/net.onnx", self.result("net.onnx"))
        (self.folder / "inner/weights.bin").symlink_to("../weights.bin")
        for _ in range(2):
            self.assertIn("is not cached", self.with_atc("compile", "inner/net.onnx", "--output=x", ATC, CACHE).stderr)
            self.assertEqual(len(self.runs), 1)


class WholeModels(DrivingTest):
    def tensorflow(self, *flags, **options):
        self.write("net.pb", b"\x0a\x02tf")
        return self.with_atc("--model=net.pb", "--framework=3", "--output=out", "--input_format=NHWC",
                             "--soc_version=Ascend310P3", "--input_shape=x:-1,8", ATC, *flags, **options)

    def test_another_frameworks_result_is_replanned(self):
        self.assertIn("provably reads the same data", self.tensorflow("--depfile=out.d", "--dump=reports").stdout)
        self.assertEqual((self.runs[0]["model"], self.runs[0]["input_shape"]), ("net.pb", "x:-1,8"))
        self.assertLess(self.read_json("reports/summary.json")["memory_size"], atc_like.chain().memory)
        self.assertRegex((self.folder / "out.d").read_text(), r"(?s)\A(?!.*omc-tmp).*net\.pb")

    def test_a_result_that_cannot_be_replanned_is_copied_with_its_companions(self):
        before = ("import pathlib\nmodel.attrs['variable_size'] = 512\n"
                  "out = pathlib.Path(flags['output'])\n(out.parent / 'weight').mkdir()\n"
                  "(out.parent / 'weight/w0').write_text('w')\n"
                  "out.with_name(out.name + '_original.om').write_text('o')\n"
                  "pathlib.Path('expected').write_bytes(model.file())\nflags['output'] += '_linux_x86_64'")
        self.assertIn("not re-planned", self.tensorflow("--output=sub/out.om", "--dump=reports", before=before).stdout)
        written = ("out_linux_x86_64.om", "out_original.om", "weight/w0")
        self.assertEqual([self.result(f"sub/{name}") for name in written], [self.result("expected"), b"o", b"w"])
        self.assertIn("--max_streams cannot apply", self.tensorflow("--max_streams=1", before=before, status=2).stderr)

    def test_a_wrong_result_is_refused(self):
        errors = self.tensorflow(CACHE, before="model.tasks.reverse()", status=2).stderr
        self.assertIn("does not pass verification", errors)
        self.assertEqual([*self.folder.glob("cache/*"), *self.folder.glob("out*")], [])

    def test_a_chip_that_only_atc_knows(self):
        self.tensorflow("--soc_version=Hi3796CV300ES")
        self.assertEqual(self.runs[0]["soc_version"], "Hi3796CV300ES")

    def test_an_onnx_model_goes_whole_if_omc_has_no_kernel_for_it_or_cannot_read_it(self):
        for proto, reason in ((network("y = Relu x"), "none of its nodes"),
                              (network("a = Neg x", "y = Unknown a"), "unknown operator 'Unknown'")):
            self.assertRegex(self.drive(proto).stderr, f"goes to atc whole.*{reason}")
            self.assertEqual([run["model"] for run in self.runs], ["model.onnx"])

    def test_single_ops_fill_a_folder(self):
        self.write("ops.json", [])
        done = self.with_atc("--singleop=ops.json", "--output=op_models", "--soc_version=Ascend910B1", ATC)
        self.assertEqual(sorted(os.listdir(self.folder / "op_models")), ["0_Add.om", "1_Mul.om"])
        self.assertIn("Wrote op_models/1_Mul.om", done.stdout)
        self.assertEqual(set(self.runs[0]), {"singleop", "output", "soc_version"})

    def test_other_modes_are_atcs_own_business(self):
        for mode in ("1", "3", "5", "6", "30"):
            done = self.with_atc(ATC, "--mode", mode, "--om=net.pb", "--json=net.json", "--output=out")
            self.assertEqual(self.runs, [{"mode": mode, "om": "net.pb", "json": "net.json", "output": "out"}])
            self.assertIn("ATC run success", done.stdout)
        self.assertIn(r"name\u202e", self.with_atc(ATC, "--mode=6", before=r"print('name\u202e')").stdout)
        self.assertIn("E10004", self.with_atc(ATC, "--mode=3", before="exit('E10004')", status=2).stderr)
