"""Runs vad and check-cases as a user would. Usage: programs_test.py VAD CHECK_CASES"""

import json
import math
import random
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from audio_files import FLAC_16, encode, silent_mp3, with_id3v1, with_id3v2

VAD, CHECK_CASES = sys.argv[1:3]
SHAPES = {"stft_conv.weight": [258, 1, 256], "final_conv.weight": [1, 128, 1]}
SHAPES |= {"final_conv.bias": [1], "lstm_cell.bias_ih": [512], "lstm_cell.bias_hh": [512]}
SHAPES |= {"lstm_cell.weight_ih": [512, 128], "lstm_cell.weight_hh": [512, 128]}
for number, (outputs, inputs) in enumerate([(128, 129), (64, 128), (64, 64), (128, 64)], 1):
    SHAPES |= {f"conv{number}.weight": [outputs, inputs, 3], f"conv{number}.bias": [outputs]}
TONE = [int(8000 * math.sin(i * i / 9000)) for i in range(1300)]
FLAC = encode([[sample / 32768 for sample in TONE]], 16000, FLAC_16)


def safetensors(tensors, metadata=None):
    header, data = {"__metadata__": metadata or {}}, b""
    for name, (shape, values) in tensors.items():
        offsets = [len(data), len(data) + 4 * len(values)]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
        data += struct.pack(f"<{len(values)}f", *values)
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def wav(data, bits=16, channels=1, rate=16000, encoding=1, stated=None):
    frame = channels * bits // 8
    form = struct.pack("<IHHIIHH", 16, encoding, channels, rate, rate * frame, frame, bits)
    body = b"WAVEfmt " + form + b"data" + struct.pack("<I", stated or len(data)) + data
    return b"RIFF" + struct.pack("<I", stated or len(body)) + body


def pcm(samples, size=2):
    return b"".join(s.to_bytes(size, "little", signed=True) for s in samples)


def run(program, *contents, flags=()):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"file {i}.safetensors") for i in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return subprocess.run([program, *flags, *paths], capture_output=True, text=True)


class Vad(unittest.TestCase):
    seeded = random.Random(1)
    tensors = {}
    for name, shape in SHAPES.items():
        tensors[name] = (shape, seeded.choices([-0.1, 0.03, 0.07], k=math.prod(shape)))
    weights = safetensors(tensors)

    def probabilities(self, audio):
        done = run(VAD, self.weights, audio, flags=["--probabilities"])
        self.assertEqual(done.returncode, 0, done.stderr)
        return [float(line) for line in done.stdout.splitlines()]

    def refused(self, weights, audio, words):
        done = run(VAD, weights, audio)
        self.assertEqual((done.returncode, done.stdout, done.stderr.count("\n")), (1, "", 1))
        self.assertIn(words, done.stderr)

    def test_every_encoding_gives_the_same(self):
        want = self.probabilities(wav(pcm(TONE)))
        self.assertEqual(len(want), 3)
        self.assertNotEqual(want, self.probabilities(wav(pcm([0] * len(TONE)))))
        for audio in [
            wav(pcm([s * 256 for s in TONE], 3), bits=24),
            wav(struct.pack(f"<{len(TONE)}f", *(s / 32768 for s in TONE)), bits=32, encoding=3),
            wav(pcm([s + d for s in TONE for d in (500, -500)]), channels=2),
            wav(pcm(TONE), stated=0xFFFFFFFF),
        ]:
            self.assertEqual(self.probabilities(audio), want)

    def test_tags_are_no_damage(self):
        self.assertEqual(self.probabilities(with_id3v1(FLAC)), self.probabilities(FLAC))
        silence = self.probabilities(wav(pcm([0] * 50 * 576)))
        self.assertEqual(self.probabilities(with_id3v2(silent_mp3(50))), silence)

    def test_report(self):
        output = run(VAD, self.weights, wav(pcm(TONE))).stdout
        for words in ["Speech segments", "Timeline", "lstm 128->128", "Real-time factor"]:
            self.assertIn(words, output)

    def test_bad_audio(self):
        self.refused(self.weights, wav(pcm(TONE), rate=44100), "44100 Hz, expected 16000")
        self.refused(self.weights, FLAC[:-500], "truncated")
        self.refused(self.weights, wav(b""), "no samples")
        self.refused(self.weights, b"plain text", "cannot read it as audio")

    def test_bad_weights(self):
        audio = wav(pcm(TONE))
        missing = {name: t for name, t in self.tensors.items() if name != "conv2.bias"}
        self.refused(safetensors(missing), audio, "no tensor conv2.bias")
        misshapen = safetensors(missing | {"conv2.bias": ([2], [0, 0])})
        self.refused(misshapen, audio, "conv2.bias has shape [2], expected [64]")
        self.refused(self.weights[:-9], audio, "truncated")
        self.refused(audio, audio, "not a safetensors file")


class CheckCases(unittest.TestCase):
    RECIPE = {"shape": [2], "seed": 1, "center": 0, "spread": 1}

    def case(self, y=(0, 2), seeded=None, **changes):
        metadata = {"op": "onnx.Relu", "attrs": "{}", "expect": "values", "atol": "0", "rtol": "0"}
        if seeded:
            metadata["seeded"] = json.dumps(seeded)
        return safetensors({"in.X": ([2], [-1, 2]), "out.Y": ([2], y)}, metadata | changes)

    def test_peak_tolerance_is_a_share_of_the_largest_value(self):
        done = run(CHECK_CASES, self.case(y=(0.25, 2), peak_tol="0.5"))
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertIn("the largest error that passed is 0.25 of its tolerance", done.stdout)

    def test_failures_name_their_cause(self):
        for content, words in [
            (self.case(y=(0, 3)), "highway/scalar: Y, element 1 of 2: got 2, want 3"),
            (self.case(op="onnx.Gelu"), "unknown op onnx.Gelu"),
            (self.case(attrs='{"alpha": 1}'), "unknown attribute alpha"),
            (self.case(seeded={"X": self.RECIPE}), "X is both stored and seeded"),
            (self.case(seeded={"Z": self.RECIPE}), "unknown input in.Z"),
            (self.case(seeded={"Z": self.RECIPE | {"shape": [-1]}}), "cannot seed Z with shape"),
            (self.case(y=(0, 3)), " on automatic/"),
            (self.case(y=(1, 2), peak_tol="0.49"), "element 0 of 2: got 0, want 1"),
            (self.case(expect="refusal"), "a refusal was expected"),
            (self.case()[:-2], "truncated"),
        ]:
            done = run(CHECK_CASES, self.case(), content)
            self.assertEqual(done.returncode, 1)
            self.assertIn(words, done.stdout)
            self.assertTrue(done.stdout.endswith("1 passed, 1 failed\n"))

    def model_case(self, weights, y, file="amp.nam", **changes):
        config = {"receptive_field": 2, "bias": False}
        model = {"version": "0.5.0", "architecture": "Linear", "config": config, "weights": weights}
        metadata = {"op": "model", "file": file, "attrs": "{}", "expect": "values"}
        metadata |= {"atol": "0", "rtol": "0"} | changes
        tensors = {"in.audio": ([2], [1, 2]), "out.audio": ([2], y)} if y else {}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, file).write_text(json.dumps(model))
            Path(folder, "case.safetensors").write_bytes(safetensors(tensors, metadata))
            return run(CHECK_CASES, flags=[folder])

    def test_models(self):
        first = self.model_case([1, 3], [1, 5])
        if "no models" in first.stdout:
            self.assertEqual(first.returncode, 77)
            self.assertIn("skipped 1 cases", first.stdout)
            self.skipTest("this build has no models")
        refusal = {"y": None, "expect": "refusal", "attrs": '{"mentions": "weights"}'}
        for done, code, words in [
            (first, 0, "1 passed"),
            (self.model_case([1, 3], [1, 5], file="net.onnx"), 1, "ONNX"),
            (self.model_case([1, 3], [1, 6]), 1, "in blocks of 64, element 1 of 2: got 5, want 6"),
            (self.model_case([1], **refusal), 0, "1 passed"),
            (self.model_case([1, 3], **refusal), 1, "a refusal was expected"),
            (self.model_case([1], **refusal | {"attrs": '{"mentions": "x y"}'}), 1, "not mention"),
        ]:
            self.assertEqual(done.returncode, code, done.stdout)
            self.assertIn(words, done.stdout)


unittest.main(argv=sys.argv[:1])
