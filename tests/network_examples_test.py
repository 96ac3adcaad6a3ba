"""Runs the examples that load ONNX files on real speech. Usage: VAD DENOISE DATA [TURNPIKE]"""

import math
import operator
import random
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from audio_files import encode, read
from onnx_files import read_safetensors, safetensors

VAD, DENOISE, DATA = (Path(argument) for argument in sys.argv[1:4])
TURNPIKE = sys.argv[4:]
MODELS = DATA / "models" / "trained"
if not MODELS.is_dir() or not (DATA / "vad").is_dir():
    print("skipped: no conformance data")
    sys.exit(77)
RATE = 16000
SILERO_CASE = read_safetensors(MODELS / "silero_vad.safetensors")[0]
SPEECH = read(DATA / "vad" / "speech.wav").channels[0][: 6 * RATE + 77]


def decibels(signal):
    return 10 * math.log10(sum(x * x for x in signal) / len(signal))


def distance(a, b):
    return max(abs(x - y) for x, y in zip(a, b, strict=True))


def error(got, want):
    return decibels(list(map(operator.sub, got, want))) - decibels(want)


class Examples(unittest.TestCase):
    def setUp(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.input, self.output = folder / "in.wav", folder / "out.wav"

    def call(self, *arguments, code=0):
        done = subprocess.run(arguments, capture_output=True, text=True)
        self.assertEqual(done.returncode, code, done.stderr)
        return done

    def denoised(self, *channels):
        self.input.write_bytes(encode(channels, RATE))
        self.call(DENOISE, MODELS / "gtcrn.onnx", self.input, self.output)
        audio = read(self.output)
        self.assertEqual(audio.rate, RATE)
        self.assertEqual(list(map(len, audio.channels)), list(map(len, channels)))
        return audio.channels

    def probabilities(self, frames, *flags):
        """Of frames as the network takes them: 64 samples of the one before, and 512 new ones."""
        self.input.write_bytes(encode([[x for i, x in enumerate(frames) if i % 576 >= 64]], RATE))
        done = self.call(VAD, "--probabilities", *flags, MODELS / "silero_vad.onnx", self.input)
        return list(map(float, done.stdout.split()))

    def test_vad_equals_the_command(self):
        if not TURNPIKE:
            self.skipTest("the command is not built")
        frames = [0] * 64 + SILERO_CASE["in.input"][1][64:]
        tensors = {"input": ([30, 1, 576], frames), "state": ([2, 1, 128], [0] * 256)}
        for storage in ["--storage=f32", "--storage=bf16"]:
            self.input.write_bytes(safetensors(tensors))
            flags = ["--constant=sr=16000", "--carry=stateN=state", storage]
            self.call(*TURNPIKE, "run", MODELS / "silero_vad.onnx", self.input, self.output, *flags)
            want = read_safetensors(self.output)[0]["output"][1]
            self.assertLess(distance(self.probabilities(frames, storage), want), 1e-6)

    def test_vad_follows_the_case(self):
        # Not exactly: the case has real samples before its first frame, where a file has silence.
        got = self.probabilities(SILERO_CASE["in.input"][1])
        self.assertLess(distance(got, SILERO_CASE["out.output"][1]), 0.05)
        self.assertTrue(got[10] < 0.1 and got[-1] > 0.9, got)
        self.assertIn(
            "Speech segments", self.call(VAD, MODELS / "silero_vad.onnx", self.input).stdout
        )
        self.assertIn(
            "gtcrn.onnx: ", self.call(VAD, MODELS / "gtcrn.onnx", self.input, code=1).stderr
        )

    def test_noise_goes_and_speech_stays(self):
        seeded = random.Random(1)
        level = 10 ** (decibels(SPEECH) / 20)
        noise = [seeded.gauss(0, level) for _ in SPEECH]
        noisy = list(map(operator.add, SPEECH, noise))
        from_noisy, from_noise, from_speech = self.denoised(noisy, noise, SPEECH)
        self.assertLess(decibels(from_noise), decibels(noise) - 20)
        self.assertLess(error(from_noisy, SPEECH), error(noisy, SPEECH) - 8)
        self.assertLess(error(from_speech, SPEECH), -12)
        # It is aligned: a shift of one sample either way fits worse.
        self.assertLess(error(from_speech, SPEECH), error(from_speech[1:], SPEECH))
        self.assertLess(error(from_speech, SPEECH), error(from_speech, SPEECH[1:]))
        self.assertEqual(self.denoised(SPEECH), [from_speech])

    def test_any_length(self):
        for frames in [1, 255, 256, 257, 512]:
            self.denoised(SPEECH[:frames])

    def test_refusals(self):
        self.input.write_bytes(encode([[0.5] * 100], 48000))
        for model, words in [("gtcrn", "48000 Hz, expected 16000"), ("dtln_1", "dtln_1.onnx: ")]:
            done = self.call(DENOISE, MODELS / f"{model}.onnx", self.input, self.output, code=1)
            self.assertIn(words, done.stderr)
            self.assertFalse(self.output.exists())
        self.assertIn("usage", self.call(DENOISE, code=1).stderr)


unittest.main(argv=sys.argv[:1])
