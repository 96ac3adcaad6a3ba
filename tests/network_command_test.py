"""Runs the turnpike command on ONNX files, as a user would.

Usage: network_command_test.py TURNPIKE CLIPPER_NAM CASES, where the folder of cases may be absent.
"""

import json
import resource
import struct
import sys
import unittest
from pathlib import Path

from command_case import CommandCase
from onnx_files import (
    accumulator,
    constant,
    lookup,
    model,
    node,
    packed,
    port,
    read_safetensors,
    safetensors,
    with_header,
)

CLIPPER, CASES = (Path(argument).resolve() for argument in sys.argv[2:4])
STREAM = ["--carry", "sum_out=sum", "--constant", "gain=2"]
SHAPES = ["--shape", "batch=1", "--shape", "sum=1x2"]
X = ([3, 1, 2], [1, 2, 3, 4, 5, 6])
SUMS = {"sum_out": ([3, 1, 2], [1, 2, 4, 6, 9, 12]), "y": ([3, 1, 2], [2, 4, 8, 12, 18, 24])}
LOOKUP = {
    "index": ([3], [2, 0, -2], "I64"),
    "keep": ([3], [1, 0, 1], "BOOL"),
    "x": ([3], [1, 2, 3]),
}


def negation(x="x", y="y", shape=(2,), operator="Neg"):
    return model([node(operator, [x], [y])], [port(x, shape)], [port(y, shape)])


class Command(CommandCase):
    def arguments(self, network, tensors, *flags):
        content = tensors if isinstance(tensors, bytes) else safetensors(tensors)
        return ["run", self.put("model", network), self.put("in", content), "out", *flags]

    def results(self, network, tensors, *flags, says=""):
        done = self.call(*self.arguments(network, tensors, *flags))
        self.assertEqual((done.stdout, bool(done.stderr)), ("", bool(says)), done.stderr)
        self.assertIn(says, done.stderr)
        return read_safetensors(self.folder / "out")[0]

    def not_run(self, words, network, tensors, *flags, **options):
        self.refused(words, *self.arguments(network, tensors, *flags), **options)

    def info(self, network, *flags):
        return json.loads(self.call("info", self.put("model", network), "--json", *flags).stdout)


class Runs(Command):
    def test_each_type(self):
        want = {"is_large": ([3], [1, 0, 1], "BOOL"), "y": ([3], [30, 2, 20])}
        want["best"] = ([1], [0], "I64")
        self.assertEqual(self.results(lookup(), LOOKUP), want)
        self.assertEqual(self.results(lookup(), LOOKUP | {"index": ([3], [2, 0, 1], "I32")}), want)

    def test_open_shapes_come_from_the_tensors(self):
        tensors = {"x": ([2, 2], [1, 2, 3, 4]), "sum": ([2, 2], [1] * 4), "gain": ([], [3], "I64")}
        self.assertEqual(self.results(accumulator(), tensors)["y"], ([2, 2], [6, 9, 12, 15]))
        any_rank = negation(shape=None)
        for flags in [[], ["--shape", "x=1,2"], ["--shape=x=3x1x2"]]:
            got = self.results(any_rank, {"x": X}, *flags)
            self.assertEqual(got, {"y": (X[0], [-x for x in X[1]])})

    def test_a_stream_carries_its_state(self):
        self.assertEqual(self.results(accumulator(), {"x": X}, *STREAM, *SHAPES), SUMS)
        none = self.results(accumulator(), {"x": ([0, 1, 2], [])}, *STREAM, *SHAPES)
        self.assertEqual(none, {name: ([0, 1, 2], []) for name in SUMS})

    def test_expected_outputs_give_the_shape_of_the_state(self):
        case = {"in.x": X, "out.sum_out": ([3, 1, 2], [7] * 6)}
        self.assertEqual(self.results(accumulator(), case, *STREAM), SUMS)
        self.not_run("add --shape sum=Nx2", accumulator(), {"in.x": X}, *STREAM)

    def test_a_starting_state(self):
        start = {"sum": ([1, 2], [10, 20])}
        got = self.results(accumulator(), {"x": X} | start, *STREAM)
        self.assertEqual(got["sum_out"], ([3, 1, 2], [11, 22, 14, 26, 19, 32]))
        got = self.results(accumulator(), {"x": ([1, 2], [1, 2])} | start, *STREAM)
        self.assertEqual(got, {"sum_out": ([1, 2], [11, 22]), "y": ([1, 2], [22, 44])})
        misspelt = {"x": X, "summ": start["sum"]}
        self.results(accumulator(), misspelt, *STREAM, *SHAPES, says="no input takes summ")

    def test_a_list_of_constants(self):
        flags = ["--constant=x=1,2.5,-3e0", "--constant=keep=false", "--constant=index=0"]
        self.assertEqual(self.results(lookup(), {}, *flags)["y"], ([3], [1, 2.5, -3]))

    def test_storage_rounds_the_weights(self):
        weights = [constant("w", [32, 32], [1 + 2**-10 + 2**-20] * 1024)]
        network = model(
            [node("MatMul", ["x", "w"], ["y"])], [port("x", [1, 32])], [port("y")], weights
        )
        x = {"x": ([1, 32], [1] + [0] * 31)}
        for storage, want in [("f32", 1 + 2**-10 + 2**-20), ("f16", 1 + 2**-10), ("bf16", 1)]:
            self.assertEqual(self.results(network, x, "--storage", storage)["y"][1], [want] * 32)

    def test_weights_beside_the_model(self):
        weights = [constant("w", [2], [], location=self.put("w.data", packed("F32", [5, 7])))]
        network = model([node("Add", ["x", "w"], ["y"])], [port("x", [2])], [port("y")], weights)
        self.assertEqual(self.results(network, {"x": ([2], [1, 2])}), {"y": ([2], [6, 9])})
        (self.folder / "w.data").unlink()
        self.not_run("w.data", network, {"x": ([2], [1, 2])})

    def test_out_may_be_in(self):
        self.call(
            "run",
            self.put("model", negation()),
            self.put("in", safetensors({"x": ([2], [1, 2])})),
            "in",
        )
        self.assertEqual(read_safetensors(self.folder / "in")[0], {"y": ([2], [-1, -2])})

    def test_the_published_cases(self):
        if not CASES.is_dir():
            self.skipTest("no conformance data")
        for name in ["silero_vad", "swift_f0", "dtln_1"]:
            case = CASES / f"{name}.safetensors"
            tensors, metadata = read_safetensors(case)
            attributes = json.loads(metadata["attrs"])
            flags = [f"--carry={a}={b}" for a, b in attributes.get("carry", {}).items()]
            flags += [f"--constant={a}={b}" for a, b in attributes.get("constants", {}).items()]
            got = self.results((CASES / metadata["file"]).read_bytes(), case.read_bytes(), *flags)
            want = {key[4:]: tensor for key, tensor in tensors.items() if key.startswith("out.")}
            self.assertEqual(got.keys(), want.keys())
            atol, rtol = float(metadata["atol"]), float(metadata["rtol"])
            for key, (shape, values) in want.items():
                self.assertEqual(got[key][0], shape)
                pairs = zip(got[key][1], values, strict=True)
                self.assertTrue(all(abs(a - b) <= atol + rtol * abs(b) for a, b in pairs), key)


class Refusals(Command):
    def test_tensors_that_do_not_fit(self):
        for words, change in [
            ('"x" has type F64, expected F32', {"x": ([3], [1, 2, 3], "F64")}),
            ('"x" has shape [2], expected [3]', {"x": ([2], [1, 2])}),
            ("[1, 1, 3], expected rank 1, or one more", {"x": ([1, 1, 3], [1, 2, 3])}),
            ('a stream of 1 call, but that for "index" is one call', {"x": ([1, 3], [1, 2, 3])}),
        ]:
            self.not_run(words, lookup(), LOOKUP | change)
        self.not_run('no tensor "sum" or "in.sum"', accumulator(), {"x": X}, "--constant=gain=1")
        self.not_run(
            "[3, 1, 2], expected [1, 2]", accumulator(), {"x": X, "sum": X}, *STREAM, *SHAPES
        )

    def test_bad_safetensors(self):
        good = safetensors({"x": ([2], [1, 2])})
        entry = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
        for words, content in [
            ("in: truncated, or not a safetensors file", b""),
            ("in: truncated, or not a safetensors file", b"just some plain text"),
            ('tensor "x" does not fit', good[:-1]),
            ("not a valid safetensors header", struct.pack("<Q", 2) + b"{,"),
            ("not a valid safetensors header", with_header([])),
            ("not a valid safetensors header", with_header({"x": {"dtype": "F32"}})),
            (
                "has shape [3] but bytes 0 to 8",
                with_header({"x": entry | {"shape": [3]}}, bytes(8)),
            ),
            ("has shape [-1, -2]", with_header({"x": entry | {"shape": [-1, -2]}}, bytes(8))),
            ("whole numbers", with_header({"x": entry | {"shape": [2.5]}}, bytes(8))),
            ("share bytes", with_header({"x": entry, "z": entry}, bytes(8))),
        ]:
            self.not_run(words, negation(), content)
        self.refused("absent: cannot read it", "run", "model", "absent", "out")

    def test_a_failure_leaves_out_as_it_was(self):
        self.put("out", b"earlier")
        stream = {name: ([2, 3], values * 2, *rest) for name, (_, values, *rest) in LOOKUP.items()}
        self.not_run("in, call 1: ", lookup(), stream | {"index": ([2, 3], [0] * 5 + [3], "I64")})

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

        self.not_run("File too large", lookup(), stream, preexec_fn=limit)
        self.not_run("__metadata__", negation(y="__metadata__"), {"x": ([2], [1, 2])})

    def test_bad_options(self):
        name = self.put("model", accumulator())
        for flag, words in {
            "--shape": ["x", "=1", "x=1x", "x=x1", "x=-1", "x=1.5", "x=1xx2", "x=" + "9" * 30],
            "--constant": ["gain", "gain=", "gain=two", "gain=1,", "gain=1x2"],
            "--carry": ["sum", "sum_out=", "=sum"],
            "--storage": ["int8"],
        }.items():
            for word in words:
                self.refused(flag, "info", name, flag, word, code=2)
        self.refused('no input or axis "y", only batch, gain, sum, x', "info", name, "--shape=y=1")
        self.refused('--constant: the model has no input "y"', "bench", name, "--constant=y=1")
        self.not_run('no output "sum"', accumulator(), {"x": X}, "--carry=sum=sum_out")

    def test_options_of_the_other_kind(self):
        name = self.put("amp.nam", negation())
        for arguments in [
            ["info", name, "--size=1"],
            ["info", name, "--assumed-rate=48000"],
            ["bench", name, "--block=64"],
            ["run", name, "in", "out", "--knobs=1"],
            ["info", CLIPPER, "--shape=x=1"],
            ["info", CLIPPER, "--constant=x=1"],
            ["bench", CLIPPER, "--storage=f32"],
            ["run", CLIPPER, "in", "out.wav", "--carry=a=b"],
        ]:
            self.refused(arguments[-1].split("=")[0] + " does not apply", *arguments, code=2)

    def test_bad_models(self):
        self.refused("cut: ", "info", self.put("cut", lookup()[:100]))
        pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
        self.refused("LFS", "info", self.put("pointer.onnx", pointer))
        self.refused("absent", "info", "absent", "--shape=x=1")
        self.refused("Cosh", "bench", self.put("model", negation(operator="Cosh")))
        self.refused(
            "add --shape batch=N --shape sum=Nx2", "bench", self.put("model", accumulator())
        )


class Reports(Command):
    def test_info_says_what_is_needed(self):
        info = self.info(accumulator())
        self.assertEqual(info["needs"], ["--shape batch=N", "--shape sum=Nx2"])
        self.assertEqual(info["suggestions"], ["--carry sum_out=sum"])
        x = {"name": "x", "type": "float32", "shape": [-1, 2], "axis_names": ["batch", ""]}
        self.assertEqual((info["inputs"][0], info["steps"], info["backend"]), (x, [], None))
        self.assertEqual(self.info(accumulator(), "--shape=batch=4")["needs"], ["--shape sum=Nx2"])
        text = self.call("info", "model").stdout
        for words in ["float32 [batch, 2]", "[?, 2]", "int64 []", info["refusal"], *info["needs"]]:
            self.assertIn(words, text)

    def test_info_asks_for_an_input_that_a_shape_depends_on(self):
        inputs = [port("x", [2]), port("size", [1], "I64")]
        network = model([node("Expand", ["x", "size"], ["y"])], inputs, [port("y")])
        self.assertEqual(self.info(network)["needs"], ["--constant size=VALUE"])
        self.assertEqual(self.info(network, "--constant=size=2")["needs"], [])

    def test_info_knows_the_sizes_that_follow_from_others(self):
        inputs = [port(name, ["n", 2]) for name in "ab"] + [port("h", [""]), port("c", [""])]
        nodes = [node("Sum", ["a", "b", "c"], ["y"]), node("Neg", ["h"], ["g"])]
        network = model(nodes, [*inputs, port("z")], [port("y"), port("g", [5])])
        flags = ["--shape=a=3x2", "--carry=g=h", "--constant=c=1,2"]
        self.assertEqual(self.info(network, *flags)["needs"], ["--shape z=SIZES"])
        self.assertIsNone(self.info(network, *flags, "--shape=z=")["refusal"])

    def test_info_guesses_which_input_picks_a_branch(self):
        inputs = [port("x", [""]), port("wide", [], "BOOL")]
        network = model([node("If", ["wide"], ["y"])], inputs, [port("y")])
        self.assertEqual(self.info(network)["suggestions"], ["--constant wide=VALUE"])

    def test_info_of_a_network_that_loads(self):
        info = self.info(accumulator(), *STREAM, *SHAPES)
        want = {"format": "ONNX", "opset": 17, "metadata": {"licence": "none"}, "refusal": None}
        want |= {"needs": [], "suggestions": []}
        self.assertEqual({key: info[key] for key in want}, want)
        for key, name in [("inputs", "x"), ("outputs", "y"), ("carried", "sum")]:
            self.assertEqual([(t["name"], t["shape"]) for t in info[key]], [(name, [1, 2])])
        self.assertTrue(info["steps"])
        text = self.call("info", "model", *STREAM, *SHAPES).stdout
        for words in ["by hand", "Carried", "Mul", *info["steps"]]:
            self.assertIn(words, text)
        self.refused("model: ", "info", "model", "--shape=batch=1", "--shape=sum=1x3")

    def test_info_lists_unsupported_operators(self):
        info = self.info(negation(operator="Cosh"))
        self.assertEqual(info["operators"], [{"name": "Cosh", "count": 1, "is_supported": False}])
        self.assertIn("Unsupported operators\n  Cosh\n", self.call("info", "model").stdout)

    def test_names_stay_text(self):
        name = "Grüße $(x) '\x1b[2J\n\x9b\u202e"
        inputs = [port(name, [""]), port(b"\xff", [name + "s"])]
        network = model([node(name, [name], ["y"])], inputs, [port("y")], metadata={name: name})
        info = self.info(network)
        self.assertEqual(info["inputs"][0]["name"], name)
        self.assertEqual(info["needs"][0], "--shape 'Grüße $(x) '\\''\x1b[2J\n\x9b\u202e=N'")
        for text in [self.call("info", "model").stdout, self.call("bench", "model", code=1).stderr]:
            self.assertTrue(text.replace("\n", "").isprintable(), text)
        self.assertEqual(
            self.results(negation(name, name * 2), {name: ([2], [1, 2])}).keys(), {name * 2}
        )

    def test_the_contents_tell_the_kind(self):
        for content, kind in [(negation(), "ONNX"), (b" \n" + CLIPPER.read_bytes(), "NAM")]:
            for path in [self.put("a.onnx", content), self.put("a.json", content), "/dev/stdin"]:
                done = self.call("info", path, "--json", input=content, encoding=None)
                self.assertEqual(json.loads(done.stdout)["format"], kind)

    def test_bench(self):
        arguments = ["bench", self.put("model", accumulator()), *STREAM, *SHAPES]
        report = json.loads(self.call(*arguments, "--json").stdout)
        self.assertEqual(list(report), ["automatic", "backends"])
        result = report["backends"][report["automatic"]]
        self.assertGreater(result["seconds_per_call"], 0)
        self.assertAlmostEqual(sum(step["share"] for step in result["steps"]), 1)
        text = self.call("bench", self.put("model", lookup())).stdout
        for words in ["microseconds per call", "%", "highway"]:
            self.assertIn(words, text)


unittest.main(argv=sys.argv[:1] + sys.argv[4:])
