"""Whatever stops a command, the files that were there stay whole."""

import os
import resource
import signal
import subprocess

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

    def start(self, source, *wrapper, **options):
        return subprocess.Popen([*wrapper, OMC, "compile", source, "--output=model", "--dump=model"], cwd=self.folder,
                                stderr=subprocess.PIPE, text=True, **options)

    def assert_refused(self, process, cause):
        self.assertIn(cause, process.communicate()[1])
        self.assertEqual(process.returncode, 2)
        self.assertEqual(self.files(), self.before)

    def stop_while_writing(self, number):
        # A shell that runs the tests in the background leaves SIGINT ignored.
        with self.start("large.json", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            while not any(path.stat().st_size for path in self.folder.glob(".omc-*")):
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

    def test_a_closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        self.assert_refused(self.start("other.json", stdout=writer), "standard output")

    def test_a_full_standard_output(self):
        with open("/dev/full", "w") as full:
            self.assert_refused(self.start("other.json", stdout=full), "No space left")

    def test_sigint_and_sigterm_leave_nothing_behind(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            self.stop_while_writing(number)
            self.assertEqual(self.files(), self.before)

    def test_sigkill_leaves_the_old_files(self):
        self.stop_while_writing(signal.SIGKILL)
        self.assertEqual(self.files("[!.]*"), self.before)

    def test_the_output_may_be_the_input(self):
        self.omc("compile", "model.om", "--output=model.om")
        self.omc("verify", "model.om")
        self.assertIn(bytes([7] * 16), (self.folder / "model.om").read_bytes())
