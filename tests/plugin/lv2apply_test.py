"""Plays files through the example plugin in lilv's lv2apply, and through `turnpike run`.

Usage: lv2apply_test.py TURNPIKE BUNDLE MODELS   (MODELS is the shared folder, and may be missing)
"""

import math
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import audio_files
from command_case import CommandCase

BUNDLE, MODELS = (Path(argument).resolve() for argument in sys.argv[2:4])


class InAHost(CommandCase):
    def same_as_the_command(self, model):
        bundle = self.folder / "lv2" / "amp.lv2"
        bundle.mkdir(parents=True, exist_ok=True)
        for name in ["manifest.ttl", "amp.so"]:
            shutil.copy(BUNDLE / name, bundle)
        shutil.copyfile(model, bundle / "model.nam")
        pluck = [0.7 * math.exp(-i / 6000) * math.sin(i / 40) for i in range(24000)]
        self.put("in.wav", audio_files.encode([pluck]))

        self.call("run", model, "in.wav", "command.wav")
        host = subprocess.run(
            ["lv2apply", "-i", "in.wav", "-o", "host.wav", "urn:turnpike:amp"],
            cwd=self.folder,
            env=os.environ | {"LV2_PATH": str(bundle.parent)},
            capture_output=True,
            text=True,
        )
        self.assertEqual((host.returncode, host.stderr), (0, ""))
        dry, wanted, played = (
            audio_files.read(self.folder / name) for name in ["in.wav", "command.wav", "host.wav"]
        )
        self.assertTrue(played == wanted, "the host's output is not the command's")
        self.assertTrue(played != dry, "the signal is unchanged")

    def test_the_model_in_the_bundle(self):
        self.same_as_the_command(BUNDLE / "model.nam")

    @unittest.skipUnless(MODELS.is_dir(), "no conformance data")
    def test_models_of_the_usual_sizes(self):
        for name in ["a1_standard", "a2_full", "lstm_2x16"]:
            with self.subTest(name):
                self.same_as_the_command(MODELS / f"audio/synthetic/{name}.nam")


unittest.main(argv=sys.argv[:1], verbosity=2)
