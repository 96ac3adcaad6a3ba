"""Small modules, which both of PyTorch's exporters write as ONNX files.

The answers are PyTorch's in float64. ONNX Runtime must give the same from each file, so that a
fault of an exporter is not taken for one of ours.
"""

import logging
import tempfile
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tolerances
import torch
from problem import Array, Problem, Shape
from torch import Tensor, nn
from torch.nn import functional

CALLS = 4


class Denoiser(nn.Module):
    """One frame of a spectrum. Both layers keep their past in one tensor, and write it in place."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.Sequential(nn.Conv2d(2, 4, (1, 3), (1, 2), (0, 1)), nn.PReLU(4))
        self.causal = nn.ModuleList(nn.Conv2d(4, 4, (3, 3), padding=(0, 1), groups=4) for _ in "ab")
        self.gru = nn.GRUCell(4, 4)
        self.norm = nn.LayerNorm((9, 4), eps=1e-3)
        self.up = nn.Sequential(nn.ConvTranspose2d(4, 2, (1, 3), (1, 2), (0, 1)), nn.BatchNorm2d(2))

    def forward(self, x: Tensor, past: Tensor, h: Tensor) -> tuple[Tensor, ...]:
        y = self.down(x)
        past = past.clone()
        for i, conv in enumerate(self.causal):
            frames = torch.cat([past[i], y], 2)
            past[i : i + 1] = frames[None, :, :, 1:]
            y = y + functional.elu(conv(frames))
        h = self.gru(y[0, :, 0].T, h)
        return x * torch.tanh(self.up(y + self.norm(h).T[None, :, None])), past, h


class Decoder(nn.Module):
    """One token, which attends to the last four."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(12)
        self.project = nn.Linear(12, 24)
        self.out = nn.Sequential(nn.Linear(8, 12), nn.GELU(), nn.Linear(12, 12), nn.SiLU())

    def forward(self, x: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, ...]:
        q, k, v = self.project(self.norm(x)).view(1, 1, 6, 4).transpose(1, 2).chunk(3, 1)
        keys = torch.cat([keys[:, :, 1:], k], 2)
        values = torch.cat([values[:, :, 1:], v], 2)
        heads = functional.scaled_dot_product_attention(q, keys, values)
        y = x + self.out(heads.transpose(1, 2).flatten(2))
        return y * torch.rsqrt(y.pow(2).mean(-1, keepdim=True) + 1e-3), keys, values


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(2, 4, 3, padding=1, padding_mode="reflect"), nn.ReLU6())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(4, 4, 1), nn.Hardsigmoid())
        self.coarse = nn.Sequential(
            nn.MaxPool2d(2),
            nn.Conv2d(4, 8, 3, padding=2, dilation=2, groups=2),
            nn.GroupNorm(2, 8),
            nn.Hardswish(),
            nn.PixelShuffle(2),
        )
        self.smooth = nn.Sequential(nn.AvgPool2d(2), nn.Upsample(scale_factor=2, mode="bilinear"))
        self.head = nn.Sequential(nn.Linear(6, 5), nn.LogSoftmax(1))

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        y = self.stem(x)
        y = y * self.gate(y)
        y = torch.cat([self.coarse(y), self.smooth(y)], 1)
        return (self.head(y.flatten(2).amax(2)),)


class Tagger(nn.Module):
    """Integers and booleans go in and come out."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(11, 4)
        self.lstm = nn.LSTM(4, 3, batch_first=True, bidirectional=True)
        self.head = nn.Linear(6, 5)

    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        is_word = mask & (tokens > 0)
        scores = self.head(self.lstm(self.embed(tokens))[0]).softmax(2)
        return scores, torch.where(is_word, scores.argmax(2), -1), ~is_word


class Features(nn.Module):
    """From samples to a few numbers for each frame, with a level that moves slowly."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("window", torch.hann_window(16))
        self.bands = nn.Parameter(torch.empty(5, 9))

    def forward(self, x: Tensor, level: Tensor) -> tuple[Tensor, ...]:
        x = x[:, 1:] - 0.9 * x[:, :-1]
        # Only the newer exporter has complex numbers.
        is_complex = not torch.jit.is_tracing()
        parts = torch.stft(x, 16, 8, window=self.window, center=False, return_complex=is_complex)
        power = (torch.view_as_real(parts) if is_complex else parts).square().sum(3)
        bands = (self.bands.abs() @ power + 0.1).log()
        level = 0.75 * level + 0.25 * bands.mean(2, keepdim=True)
        y = functional.softplus(bands - level).flip(1).clamp(0.2, 1.5)
        return torch.stack([y.sqrt().atan(), y.cos() * (-y).exp()], 3), level


@dataclass
class Network:
    name: str
    module: Any
    opsets: tuple[int, int]  # for the TorchScript exporter, and for the one built on torch.export
    inputs: dict[str, Shape]
    outputs: list[str]
    carried: dict[str, Shape] = field(default_factory=dict)  # they come last, going in and out
    has_open_batch: bool = False
    has_data_file: bool = False  # as the newer exporter writes by default


def networks() -> list[Network]:
    frame: dict[str, Shape] = {"past": (2, 1, 4, 2, 9), "h": (9, 4)}
    cache: dict[str, Shape] = {"keys": (1, 2, 4, 4), "values": (1, 2, 4, 4)}
    words: dict[str, Shape] = {"tokens": (2, 5), "mask": (2, 5)}
    return [
        Network("denoiser", Denoiser(), (11, 18), {"x": (1, 2, 1, 17)}, ["y"], frame),
        Network(
            "decoder", Decoder(), (14, 20), {"x": (1, 1, 12)}, ["y"], cache, has_data_file=True
        ),
        Network("classifier", Classifier(), (13, 21), {"x": (3, 2, 6, 8)}, ["y"], {}, True),
        Network("tagger", Tagger(), (16, 20), words, ["scores", "tags", "is_gap"]),
        Network("features", Features(), (17, 20), {"x": (1, 49)}, ["y"], {"level": (1, 5, 1)}),
    ]


def seed_weights(network: Network) -> None:
    for name, values in network.module.state_dict().items():
        if values.is_floating_point() and name != "window":
            random = np.random.RandomState(zlib.crc32(f"{network.name} {name}".encode()))
            bound = 1.5 / np.sqrt(values[0].numel()) if values.ndim > 1 else 1
            low, high = (0.5, 2) if name.endswith("running_var") else (-bound, bound)
            values.copy_(torch.from_numpy(random.uniform(low, high, values.shape)))


def draw(problem: Problem, name: str, shape: Shape) -> Array:
    if name == "tokens":
        return problem.stored(name, problem.random(name).randint(0, 11, shape), np.int64)
    if name == "mask":
        return problem.stored(name, problem.random(name).randint(0, 4, shape), np.bool_)
    return problem.seeded(name, shape)


def export(network: Network, is_new: bool, example: dict[str, Array], path: Path) -> None:
    batch: dict[str, Any] = {}
    if network.has_open_batch:
        batch = {"dynamic_shapes" if is_new else "dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(
        network.module.float().eval(),
        tuple(torch.from_numpy(values) for values in example.values()),
        path,
        input_names=list(example),
        output_names=network.outputs + ["next_" + name for name in network.carried],
        opset_version=network.opsets[is_new],
        dynamo=is_new,
        external_data=is_new and network.has_data_file,
        verbose=False,
        **batch,
    )
    # The notes hold stack traces, with the paths of whoever ran this.
    model = onnx.load(path, load_external_data=False)
    graph = model.graph
    for part in [
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ]:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    path.write_bytes(model.SerializeToString())


def play(network: Network, inputs: dict[str, Array], run: Any) -> dict[str, Array]:
    """run() takes the inputs of one call by name, and gives its outputs in order."""
    names = network.outputs + ["next_" + name for name in network.carried]
    state = {name: np.zeros(shape, np.float32) for name, shape in network.carried.items()}
    calls = []
    for call in range(CALLS):
        results = run({name: values[call] for name, values in inputs.items()} | state)
        calls.append(dict(zip(names, results, strict=True)))
        state = {name: calls[-1]["next_" + name] for name in state}
    return {name: np.stack([call[name] for call in calls]) for name in names}


def solve(network: Network, is_new: bool, folder: Path) -> Problem:
    name = f"{network.name}_{'dynamo' if is_new else 'script'}"
    carry = {"next_" + name: name for name in network.carried}
    problem = Problem("networks", name, "model", calls=CALLS, carry=carry)
    problem.model = Path(problem.path).with_suffix(".onnx").name
    inputs = {name: draw(problem, name, (CALLS, *shape)) for name, shape in network.inputs.items()}
    example = {name: values[0] for name, values in inputs.items()}
    example |= {name: np.zeros(shape, np.float32) for name, shape in network.carried.items()}
    export(network, is_new, example, folder / problem.model)

    def in_float64(feeds: dict[str, Array]) -> list[Array]:
        tensors = [torch.from_numpy(values) for values in feeds.values()]
        tensors = [x.double() if x.is_floating_point() else x for x in tensors]
        return [y.detach().numpy() for y in network.module.double().eval()(*tensors)]

    want = play(network, inputs, in_float64)
    session = onnxruntime.InferenceSession(folder / problem.model)
    for output, got in play(network, inputs, lambda feeds: session.run(None, feeds)).items():
        np.testing.assert_allclose(got, want[output], 0, 1e-5, err_msg=f"{name}: {output}")
    return problem.solved(tolerances.NETWORK, **want)


def files(source: str) -> Iterator[tuple[str, bytes]]:
    """The cases, their models, and the weights that lie beside those."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the older exporter says that it is the older one
        for network in networks():
            seed_weights(network)
            for is_new in (False, True):
                problem = solve(network, is_new, Path(folder))
                yield problem.path, problem.to_bytes(source)
        for path in sorted(Path(folder).iterdir()):
            yield "networks/" + path.name, path.read_bytes()
