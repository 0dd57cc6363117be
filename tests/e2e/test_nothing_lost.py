"""Whatever stops a command, the files that were there stay whole."""

import os
import resource
import signal
import subprocess
import unittest

from harness import OMC, OmcTest, graph, node, tensor


def with_weights(size):
    return graph([node("y", ["x", "w"])], constants=[dict(tensor("w", [size], "uint8"), fill=7)])


class NothingLost(OmcTest):
    def setUp(self):
        super().setUp()
        self.compile(with_weights(16))
        self.write("large.json", with_weights(8 << 30))
        self.write("other.json", with_weights(1 << 20))
        self.before = self.files()

    def files(self, pattern="*"):
        return {path: path.read_bytes() for path in self.folder.rglob(pattern) if path.is_file()}

    def start(self, source, *wrapper, output="model", **options):
        return subprocess.Popen([*wrapper, OMC, "compile", source, f"--output={output}", "--dump=model"],
                                cwd=self.folder, stderr=subprocess.PIPE, text=True, **options)

    def assert_refused(self, process, cause):
        self.assertIn(cause, process.communicate()[1])
        self.assertEqual(process.returncode, 2)
        self.assertEqual(self.files(), self.before)

    def stop_while_writing(self, number, output="model"):
        def prepare():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            # A shell that runs the tests in the background leaves these ignored.
            for ignored in (signal.SIGINT, signal.SIGQUIT):
                signal.signal(ignored, signal.SIG_DFL)

        with self.start("large.json", output=output, preexec_fn=prepare) as process:
            while not any(path.stat().st_size for path in self.folder.rglob(".omc-*")):
                self.assertIsNone(process.poll())
            process.send_signal(number)
        self.assertEqual(process.returncode, -number)

    def test_a_disk_that_takes_no_more(self):
        for room in (100, 1 << 19, 1 << 20):
            def limit():
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
            self.assert_refused(self.start("other.json", preexec_fn=limit), "cannot write")

    def test_a_read_only_folder(self):
        (self.folder / "model").chmod(0o555)
        self.addCleanup((self.folder / "model").chmod, 0o755)
        as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        self.assert_refused(self.start("other.json", *as_a_user), "Permission denied")

    @unittest.skipIf(b"__asan_init" in OMC.read_bytes(), "AddressSanitizer cannot start under such a limit")
    def test_no_memory_left(self):
        self.write("long.json", graph([node(f"n{at}", [f"n{at - 1}" if at else "x"]) for at in range(25_000)]))
        self.before = self.files()
        # Each limit stops the compile at another step, until one is enough.
        for mebibytes in range(80, 1000, 4):
            def limit():
                resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2)
            with self.start("long.json", preexec_fn=limit, stdout=subprocess.DEVNULL) as process:
                if process.wait() == 0:
                    break
                self.assert_refused(process, "out of memory")
        self.assertIn(mebibytes, range(100, 990))

    @unittest.skipIf(b"__asan_init" in OMC.read_bytes(), "AddressSanitizer cannot start under such a limit")
    def test_no_memory_from_the_start(self):
        statuses = set()
        for mebibytes in range(20, 120, 4):
            def limit():
                resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2)
            # 127 is the status of the system's loader, when omc's libraries do not fit.
            done = self.omc("verify", "model.om", status=(0, 2, 127), preexec_fn=limit)
            statuses.add(done.returncode)
            self.assertEqual(done.stderr.count("out of memory"), done.returncode == 2)
        self.assertLessEqual({0, 2}, statuses)

    @unittest.skipIf(b"__asan_init" in OMC.read_bytes(), "AddressSanitizer cannot start under such a limit")
    def test_a_limit_just_above_the_heap_leaves_room_for_threads(self):
        for mebibytes in range(8 << 10, (8 << 10) + 128, 4):
            def limit():
                resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2)
            self.omc("verify", "model.om", preexec_fn=limit)

    def test_a_full_standard_output(self):
        with open("/dev/full", "w") as full:
            self.assert_refused(self.start("other.json", stdout=full), "No space left")

    def test_signals_leave_nothing_behind(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGXCPU, signal.SIGVTALRM):
            self.stop_while_writing(number)
            self.assertEqual(self.files(), self.before)
        self.stop_while_writing(signal.SIGTERM, "new/folder/model")
        self.assertFalse((self.folder / "new").exists())

    def test_sigkill_leaves_the_old_files(self):
        self.stop_while_writing(signal.SIGKILL)
        self.assertEqual(self.files("[!.]*"), self.before)

    def test_a_replaced_file_keeps_its_permissions(self):
        modes = {"model.om": 0o600, "model/tasks.json": 0o464}
        for name, mode in modes.items():
            (self.folder / name).chmod(mode)
        self.compile(with_weights(32))
        self.assertEqual({name: (self.folder / name).stat().st_mode & 0o777 for name in modes}, modes)

    def test_no_command_replaces_an_input_unasked(self):
        self.write("out/trace.json", self.before[self.folder / "model.om"])
        for name in ("out/replay.json", "out/graph.json"):
            self.write(name, "Op Name,Task Duration(us)\ny,5\n")
        before = self.files()
        for words in (["replay", "out/trace.json"], ["replay", "model.om", "--profile=out/replay.json"],
                      ["export", "model.json", "--profile=out/../out/graph.json"],
                      ["compile", "model.json", "--keep_schedule=model/tasks.json", "--depfile=model/tasks.json"]):
            self.assertIn("it is an input", self.omc(*words, "--output=out", status=2).stderr)
            self.assertEqual(self.files(), before)

    def test_the_output_may_be_the_input(self):
        self.omc("compile", "model.om", "--output=model.om")
        self.omc("verify", "model.om")
        self.assertIn(bytes([7] * 16), (self.folder / "model.om").read_bytes())
