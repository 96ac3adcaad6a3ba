"""Runs the turnpike command as a user would. Usage: command_test.py TURNPIKE CLIPPER_NAM"""

import json
import math
import os
import pty
import random
import resource
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from audio_files import FLAC_16, WAV_16, encode, read, silent_mp3, with_id3v1, with_id3v2
from command_case import TURNPIKE, CommandCase

CLIPPER = Path(sys.argv[2]).resolve()
LOSSLESS = [".wav", ".WAV", ".aif", ".aiff", ".caf", ".flac"]
LOSSY = [".ogg", ".opus", ".mp3"]


def linear(taps, rate=48000, config=None, **more):
    """A NAM file that filters with the taps, of which the first meets the newest frame."""
    config = {"receptive_field": len(taps), "bias": False} | (config or {})
    model = {"version": "0.5.4", "architecture": "Linear", "config": config, "weights": taps}
    return model | ({"sample_rate": rate} if rate else {}) | more


def dense(weights):
    """An RTNeural file that multiplies each frame by [inputs, outputs] weights."""
    shape = [None, None, len(weights[0])]
    layer = {"type": "dense", "activation": "", "shape": shape, "weights": [weights]}
    return {"in_shape": [None, None, len(weights)], "layers": [layer]}


def noise(frames, seed=1):
    """With so few bits that the sums of these tests are exact in float32."""
    seeded = random.Random(seed)
    return [seeded.randrange(-512, 512) / 1024 for _ in range(frames)]


def chime(frames, rate, delay=0):
    """A tone that swells and fades, and so has nothing near half of any rate."""
    times = [i / rate - delay for i in range(frames)]
    swell = [math.sin(math.pi * t * rate / frames) ** 4 for t in times]
    return [0.5 * s * math.sin(2 * math.pi * 1000 * t) for s, t in zip(swell, times, strict=True)]


def distance(a, b):
    return max(abs(x - y) for x, y in zip(a, b, strict=True))


class Command(CommandCase):
    def play(self, model, audio, *flags, out="out.wav", says=""):
        done = self.call("run", self.put("model", model), self.put("in", audio), out, *flags)
        self.assertEqual((done.stdout, bool(done.stderr)), ("", bool(says)), done.stderr)
        self.assertIn(says, done.stderr)
        return read(self.folder / out)

    def not_played(self, words, model, audio, *flags, out="out.wav", **options):
        arguments = ["run", self.put("model", model), self.put("in", audio), out, *flags]
        self.refused(words, *arguments, **options)


class Playing(Command):
    def test_each_channel_is_an_exact_stream_of_its_own(self):
        channels = [noise(9001, seed) for seed in range(3)]
        out = self.play(linear([2, 0, -0.5]), encode(channels))
        want = [[2 * a - 0.5 * b for a, b in zip(x, [0, 0, *x], strict=False)] for x in channels]
        self.assertEqual((out.channels, out.rate), (want, 48000))

    def test_resampling_keeps_the_rate_the_length_and_the_time(self):
        for rate, model_rate in [(44100, 48000), (96000, 48000), (8000, 44100), (48000, 44100.5)]:
            with self.subTest(rate=rate, model_rate=model_rate):
                x = chime(9001, rate)
                model = linear([0] * 10 + [1], model_rate)
                out = self.play(model, encode([x, [0] * len(x)], rate))
                self.assertEqual((out.rate, out.channels[1]), (rate, [0] * len(x)))
                self.assertLess(distance(out.channels[0], chime(9001, rate, 10 / model_rate)), 1e-5)

    def test_the_length_is_exact_however_short(self):
        for frames in [1, 2, 3, 147, 4096]:
            for rate in [44100, 192000]:
                out = self.play(linear([1]), encode([noise(frames)], rate))
                self.assertEqual(len(out.channels[0]), frames)

    def test_an_assumed_rate(self):
        x = noise(500)
        audio, flag = encode([x], 32000), "--assumed-rate=32000"
        self.assertEqual(self.play(linear([0, 1], None), audio, flag).channels, [[0, *x[:-1]]])
        guessed = self.play(linear([0, 1], None), audio, says="no rate, so it plays at 48000 Hz")
        self.assertNotEqual(guessed.channels, [[0, *x[:-1]]])
        self.play(linear([1]), audio, flag, says="ignored: the model states 48000 Hz")
        self.not_played("the ratio is above 256", linear([1]), encode([x], 10))

    def test_knobs(self):
        model, channels = dense([[1], [2], [4]]), [noise(5000), noise(5000, 2)]
        audio = encode(channels)
        want = [[x + 2 * 0.25 + 4 * 1 for x in channel] for channel in channels]
        self.assertEqual(self.play(model, audio, "--knobs", "0.25,1").channels, want)
        self.call("run", "--knobs", "0.25,1", "model", "in", "first.wav")
        self.assertEqual(read(self.folder / "first.wav").channels, want)

        self.not_played("has 2 knobs, but --knobs gives 0; try --knobs 0.5,0.5", model, audio)
        self.not_played("has 2 knobs, but --knobs gives 1", model, audio, "--knobs=1")
        self.not_played("has 0 knobs, but --knobs gives 1", linear([1]), audio, "--knobs=1")
        self.not_played("has 1 knob, but", dense([[1], [2]]), audio)
        for bad in ["1.5", "-0.1", "nan", "loud"]:
            words = f'got "{bad}", expected a number from 0 to 1'
            self.not_played(words, model, audio, f"--knobs=0,{bad}", code=2)

    def test_several_inputs_and_outputs(self):
        left, right = noise(300), noise(300, 2)
        doubled = [[2 * x for x in channel] for channel in (left, right)]
        out = self.play(dense([[1, 2]]), encode([left, right]))
        self.assertEqual(out.channels, [left, doubled[0], right, doubled[1]])

        stereo = linear([2], config={"in_channels": 2, "out_channels": 2})
        out = self.play(stereo, encode([left, right]), says="as one stream")
        self.assertEqual(out.channels, doubled)
        self.assertEqual(
            self.play(stereo, encode([left]), "--knobs=0.5").channels, [doubled[0], [1] * 300]
        )
        self.not_played("or a file of 2 channels", stereo, encode([left]))

    def test_sizes(self):
        sizes = [{"max_value": limit, "model": linear([limit])} for limit in (0.5, 1)]
        model = linear([]) | {"architecture": "SlimmableContainer", "config": {"submodels": sizes}}
        audio = encode([[0.5]])
        self.assertEqual(self.play(model, audio).channels, [[0.5]])
        self.assertEqual(self.play(model, audio, "--size=0.2").channels, [[0.25]])
        self.assertEqual(json.loads(self.call("info", "model", "--json").stdout)["sizes"], [0, 0.5])
        self.not_played('--size: got "2"', model, audio, "--size=2", code=2)


class Files(Command):
    def test_the_extension_picks_the_format(self):
        x = chime(9001, 48000)
        starts = [b"RIFF", b"RIFF", b"FORM", b"FORM", b"caff", b"fLaC", b"OggS", b"OggS", b"\xff"]
        for extension, start in zip(LOSSLESS + LOSSY, starts, strict=True):
            with self.subTest(extension):
                out = self.play(linear([1]), encode([x]), out="out" + extension)
                self.assertTrue((self.folder / f"out{extension}").read_bytes().startswith(start))
                self.assertLess(distance(out.channels[0], x), 0.05 if extension in LOSSY else 2e-7)
        self.not_played('is ".txt", expected one of .wav', linear([1]), encode([x]), out="a.txt")
        self.not_played("3 channels at 48000 Hz", linear([1]), encode([x, x, x]), out="a.mp3")

    def test_clipping_is_told_and_never_wraps(self):
        audio = encode([[0.5, -0.5, 0.25, -0.25, 0.125]])
        self.assertEqual(self.play(linear([4]), audio).channels, [[2, -2, 1, -1, 0.5]])
        out = self.play(
            linear([4]), audio, out="a.flac", says="clipped 2 samples, by up to 6.03 dB"
        )
        self.assertLess(distance(out.channels[0], [1, -1, 1, -1, 0.5]), 2e-7)

    def test_tags_are_no_damage(self):
        model, flac = linear([1], 16000), encode([noise(5000)], 16000, FLAC_16)
        self.assertEqual(self.play(model, with_id3v1(flac)), self.play(model, flac))
        self.assertEqual(self.play(model, with_id3v2(silent_mp3(50))).channels, [[0] * 50 * 576])

    def test_a_pipe_gives_an_ordinary_wav_file(self):
        x = noise(5000)
        with subprocess.Popen(
            [TURNPIKE, "run", self.put("model", linear([1])), "/dev/stdin", "out.wav"],
            cwd=self.folder,
            stdin=subprocess.PIPE,
        ) as process:
            process.communicate(encode([x]))
        self.assertEqual(read(self.folder / "out.wav").channels, [x])
        self.assertTrue(self.files()["out.wav"].startswith(b"RIFF"))

    def test_any_path_and_locale(self):
        name = os.fsdecode("Gitarre ü 音 %s \n".encode() + b"\xff")
        model, audio = self.put(name, linear([0.5])), self.put("-" + name, encode([[0.5]]))
        for number, locale in enumerate(["C", "C.UTF-8", "de_DE.UTF-8", "none such"]):
            out = f"{name}{number}".ljust(240, "x") + ".wav"
            environment = os.environ | {"LC_ALL": locale}
            self.call("run", "--size=0.5", "--", model, audio, out, env=environment)
            self.assertEqual(read(self.folder / out).channels, [[0.25]])

    def test_out_may_be_in_and_keeps_its_permissions_and_links(self):
        x = noise(20000)
        path = self.folder / self.put("take.wav", encode([x]))
        path.chmod(0o640)
        (self.folder / "link.wav").symlink_to("take.wav")
        self.call("run", self.put("model", linear([2])), "take.wav", "take.wav")
        self.call("run", "model", "take.wav", "link.wav")
        self.assertEqual(read(path).channels, [[4 * sample for sample in x]])
        self.call("run", "model", "take.wav", "new.wav", umask=0o002)
        modes = [(self.folder / name).stat().st_mode & 0o777 for name in ("take.wav", "new.wav")]
        self.assertEqual(modes, [0o640, 0o664])
        self.assertEqual(set(self.files()), {"model", "take.wav", "link.wav", "new.wav"})

    def test_progress_on_a_terminal(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        model, audio = self.put("model", linear([1])), self.put("in", encode([noise(8192)]))
        self.call("run", model, audio, "out.wav", stderr=theirs)
        os.write(theirs, b"!")  # so that the read cannot wait for ever
        self.assertIn(b"\r 50%  0.1 of 0.2 s", os.read(ours, 1000))


class Failures(Command):
    def setUp(self):
        super().setUp()
        self.put("out.wav", b"an earlier take")

    def test_bad_input(self):
        model, x = linear([1]), noise(20000)
        self.not_played("in: cannot read it as audio", model, b"plain text")
        self.not_played("in: it holds no samples", model, encode([[]]))
        self.not_played("in: truncated or damaged", model, encode([x], format=FLAC_16)[:-3000])
        self.not_played(
            "in: sample 20000 is not a finite", model, encode([x + [0], x + [math.nan]])
        )
        self.refused("absent: cannot read it as audio", "run", "model", "absent", "out.wav")

    def test_bad_model(self):
        self.not_played("Transformer", linear([1], architecture="Transformer"), encode([[0]]))
        for arguments in [["run", "absent", "in", "out.wav"], ["info", "absent"], ["bench", "in"]]:
            self.refused(arguments[1], *arguments)

    def test_output_that_is_not_finite(self):
        audio = encode([[0] * 50000, [0] * 49999 + [1e30]])
        self.not_played("NaN or infinity on channel 2, soon after 1.02 s", linear([1e30]), audio)

    def test_bad_output_path(self):
        model, audio = linear([1]), encode([[0]])
        self.not_played("no/a.wav: cannot write it: No such file", model, audio, out="no/a.wav")
        os.mkfifo(self.folder / "pipe.wav")
        self.not_played("pipe.wav: it is not a regular file", model, audio, out="pipe.wav")

    def test_no_room_for_the_header_the_middle_or_the_last_byte(self):
        model, audio = linear([1]), encode([noise(20000)])
        for out in ["out" + extension for extension in LOSSLESS + LOSSY]:
            self.play(model, audio, out=out)
            size = (self.folder / out).stat().st_size
            for room in [0, size // 2, size - 1]:

                def limit(room=room):
                    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

                with self.subTest(out=out, room=room):
                    self.not_played("File too large", model, audio, out=out, preexec_fn=limit)

    def test_signals(self):
        audio = encode([[0.5] * 400000], format=WAV_16)
        arguments = [TURNPIKE, "run", self.put("model", linear([1])), "/dev/stdin", "out.wav"]
        before = self.files()
        for number in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
            with subprocess.Popen(
                arguments,
                cwd=self.folder,
                stdin=subprocess.PIPE,
                preexec_fn=lambda number=number: signal.signal(number, signal.SIG_DFL),
            ) as process:
                # This is more than a pipe holds, so the command has begun, and waits for the rest.
                process.stdin.write(audio[:-1000])
                process.stdin.flush()
                (temporary,) = self.files().keys() - before.keys()
                self.assertGreater((self.folder / temporary).stat().st_size, 0)
                process.send_signal(number)
                self.assertEqual(process.wait(), -number)
            self.assertEqual(self.files(), before)

    def test_a_full_standard_output(self):
        with open("/dev/full", "w") as full:
            self.refused("cannot write to standard output", "info", CLIPPER, stdout=full)


class Reports(Command):
    def test_usage(self):
        self.assertRegex(self.call("--version").stdout, r"^turnpike \d+\.\d+\.\d+\n$")
        self.assertIn("bench", self.call("--help").stdout)
        self.assertIn("--knobs", self.call("run", "--help").stdout)
        self.assertIn("Usage", self.call(code=2).stderr)
        self.refused("play", "play", code=2)
        self.refused("OUT is required", "run", "model", "in", code=2)
        self.refused("--loud", "info", CLIPPER, "--loud", code=2)
        for block in ["0", "-1", "1.5", "100000", ""]:
            self.refused("--block", "bench", CLIPPER, "--block", block, code=2)

    def test_info(self):
        file = json.loads(CLIPPER.read_text())
        info = json.loads(self.call("info", CLIPPER, "--json").stdout)
        want = {"format": "NAM", "architecture": "WaveNet", "sample_rate": 48000, "look_back": 32}
        want |= {"has_stated_rate": True, "is_recurrent": False, "name": "Diode clipper"}
        want |= {"input_channels": 1, "output_channels": 1, "loudness": None, "sizes": [0]}
        want |= {"weights": len(file["weights"]), "metadata": file["metadata"]}
        self.assertEqual({key: info[key] for key in want}, want)
        self.assertTrue(info["steps"])
        text = self.call("info", CLIPPER).stdout
        for words in ["WaveNet", "48000 Hz", "32 frames", "Diode clipper", *info["steps"]]:
            self.assertIn(words, text)

    def test_names_stay_text(self):
        name = 'Grüße "\\ \x1b[2J\x07\n\x7f\x9b\u202e\0 🎸'
        model = self.put("model", linear([1], metadata={"name": name, name: [name]}))
        as_json = self.call("info", model, "--json").stdout
        self.assertEqual(json.loads(as_json)["metadata"], {"name": name, name: [name]})
        text = self.call("info", model).stdout
        self.assertIn(r'Grüße "\ \u001b[2J\u0007\u000a\u007f\u009b\u202e\u0000 🎸', text)
        bad_model = self.call("info", self.put("bad", linear([1], architecture=name)), code=1)
        bad_path = self.call("info", b"\x1b[2J\x9b\xff", code=1)
        bad_flag = self.call("info", model, "--\x1b[2J", code=2)
        for output in [as_json, text, bad_model.stderr, bad_path.stderr, bad_flag.stderr]:
            self.assertTrue(output.replace("\n", "").isprintable(), output)

    def test_bench(self):
        report = json.loads(self.call("bench", CLIPPER, "--json", "--block=100").stdout)
        self.assertEqual((report["block"], list(report["backends"])), (100, ["highway", "jit"]))
        self.assertNotIn("unavailable", report["backends"][report["automatic"]])
        for result in report["backends"].values():
            if "unavailable" not in result:
                self.assertGreater(result["seconds_per_block"], 0)
                self.assertAlmostEqual(
                    result["real_time_factor"], result["seconds_per_block"] * 480
                )
                self.assertAlmostEqual(sum(step["share"] for step in result["steps"]), 1)

    def test_bench_puts_equal_steps_side_by_side(self):
        text = self.call("bench", CLIPPER).stdout
        if "No jit: " in text:
            self.skipTest("no JIT")
        self.assertEqual([row.count("%") for row in text.splitlines() if "tanh" in row], [2] * 5)

    def test_bench_without_the_jit(self):
        environment = os.environ | {"TURNPIKE_MAX_ISA": "scalar", "TURNPIKE_BACKEND": "automatic"}
        text = self.call("bench", self.put("model", dense([[1], [2]])), env=environment).stdout
        for words in ["64 frames", "highway", "scalar", "real-time factor", "%", "No jit: "]:
            self.assertIn(words, text)


unittest.main(argv=sys.argv[:1] + sys.argv[3:])
