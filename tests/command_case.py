"""What the tests of the turnpike command share. Their first argument is the command."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TURNPIKE = Path(sys.argv[1]).resolve()


class CommandCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def put(self, name, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (self.folder / name).write_bytes(data)
        return name

    def files(self):
        return {path.name: path.is_file() and path.read_bytes() for path in self.folder.iterdir()}

    def call(self, *arguments, code=0, **options):
        options = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
        } | options
        done = subprocess.run([TURNPIKE, *arguments], cwd=self.folder, **options)
        self.assertEqual(done.returncode, code, done.stderr)
        return done

    def refused(self, words, *arguments, code=1, **options):
        """The command fails with one line, and leaves the folder as it was."""
        before = self.files()
        done = self.call(*arguments, code=code, **options)
        self.assertEqual((done.stdout or "", done.stderr.count("\n")), ("", 1), done.stderr)
        self.assertIn(words, done.stderr)
        self.assertEqual(self.files(), before)
