"""Sees what omc made of its input through `omc export`, which writes the completed graph."""

from harness import OmcTest


class ExportTest(OmcTest):
    def export(self, description, *flags, name="export", status=0, **options):
        """`description` is a dict or a path. Standard error is left in `self.messages`."""
        source = self.write("source.json", description) if isinstance(description, dict) else description
        self.messages = self.omc("export", source, f"--output={name}", *flags, status=status, **options).stderr
        return self.read_json(f"{name}/graph.json") if status == 0 else None

    def assert_refused(self, description, *parts, flags=()):
        self.export(description, *flags, name="refused", status=2)
        self.assertFalse((self.folder / "refused").exists())
        for part in parts:
            self.assertIn(part, self.messages)

    def files(self, name):
        root = self.folder / name
        return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}
