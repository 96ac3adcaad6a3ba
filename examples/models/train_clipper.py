"""Trains clipper.nam, a small WaveNet, on a simulated diode clipper.

Usage: train_clipper.py OUT.nam

The circuit is the heart of many distortion pedals: a resistor, and then a capacitor and two opposed
diodes to ground. Signals are arrays of [time, clips], or of [time, clips, channels].
"""

import json
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Weights = dict[str, Array]

RATE = 48000
# examples/amp.cc simulates the same circuit.
DRIVE = 4.5  # volts for a full-scale input
RESISTANCE = 2.2e3
CAPACITANCE = 47e-9
SATURATION_CURRENT = 2.52e-9
THERMAL_VOLTAGE = 45.3e-3  # times the diode's ideality factor
SUBSTEPS = 8

CHANNELS = 8
TAPS = 3
DILATIONS = [1, 2, 4, 8, 1]
LOOK_BACK = (TAPS - 1) * sum(DILATIONS)
CLIP_FRAMES = 512
BATCH = 8
STEPS = 20000


def circuit(x: Array) -> Array:
    """The capacitor's voltage, by the backward Euler method, with Newton's method in each step."""
    dt = 1 / (RATE * SUBSTEPS)
    a, b = dt / (RESISTANCE * CAPACITANCE), 2 * SATURATION_CURRENT * dt / CAPACITANCE
    y = np.empty_like(x)
    v = np.zeros(x.shape[1])
    for t in range(len(x)):
        before = x[t - 1] if t > 0 else 0
        for step in range(1, SUBSTEPS + 1):
            target = v + a * DRIVE * (before + (x[t] - before) * step / SUBSTEPS)
            for _ in range(6):
                u = v / THERMAL_VOLTAGE
                slope = 1 + a + b * np.cosh(u) / THERMAL_VOLTAGE
                v = v - ((1 + a) * v + b * np.sinh(u) - target) / slope
        y[t] = v
    return y


def signals(random: np.random.Generator, clips: int) -> Array:
    """Chords of up to six tones with some noise, at peaks from -40 dB to full scale."""
    time = np.arange(CLIP_FRAMES)[:, None, None] / RATE
    pitch = np.exp(random.uniform(np.log(40), np.log(8000), (clips, 6)))
    level = random.random((clips, 6)) ** 3 / np.sqrt(pitch)
    x = (level * np.sin(2 * np.pi * (pitch * time + random.random((clips, 6))))).sum(axis=2)
    x /= np.abs(x).max(axis=0)
    x += random.standard_normal(x.shape) * 0.3 * random.random(clips) ** 6
    x *= 10 ** (-2 * random.random(clips) ** 2) / np.abs(x).max(axis=0)
    return np.asarray(x, np.float32)


def initial_weights(random: np.random.Generator) -> Weights:
    """In the order and the shapes of a NAM file."""
    shapes: dict[str, tuple[int, ...]] = {"rechannel": (CHANNELS,)}
    for i in range(len(DILATIONS)):
        shapes |= {f"conv{i}": (CHANNELS, CHANNELS, TAPS), f"conv_bias{i}": (CHANNELS,)}
        shapes |= {f"mixin{i}": (CHANNELS,)}
        shapes |= {f"mix{i}": (CHANNELS, CHANNELS), f"mix_bias{i}": (CHANNELS,)}
    shapes |= {"head": (CHANNELS,), "head_bias": (1,)}
    spread = {name: 2.0 if name == "rechannel" else 0.15 for name in shapes}
    return {n: random.normal(0, spread[n], shape).astype(np.float32) for n, shape in shapes.items()}


def rows(x: Array) -> Array:
    return x.reshape(-1, x.shape[-1])


def times(x: Array, matrix: Array) -> Array:
    return (rows(x) @ matrix).reshape(*x.shape[:-1], -1)


def forward(w: Weights, signal: Array) -> tuple[Array, Array, list[tuple[Array, Array]]]:
    """The output from frame LOOK_BACK on, the skip sum, and each layer's taps and activations."""
    x = signal[..., None] * w["rechannel"]
    skip = np.zeros_like(x[LOOK_BACK:])
    kept = []
    for i, dilation in enumerate(DILATIONS):
        frames = len(x) - (TAPS - 1) * dilation
        taps = np.stack([x[k * dilation :][:frames] for k in range(TAPS)], axis=-1)
        taps = taps.reshape(frames, -1, CHANNELS * TAPS)
        z = times(taps, w[f"conv{i}"].reshape(CHANNELS, -1).T) + w[f"conv_bias{i}"]
        a = np.tanh(z + signal[-frames:, :, None] * w[f"mixin{i}"])
        skip += a[-len(skip) :]
        x = x[-frames:] + times(a, w[f"mix{i}"].T) + w[f"mix_bias{i}"]
        kept.append((taps, a))
    return skip @ w["head"] + w["head_bias"], skip, kept


def gradients(w: Weights, signal: Array, target: Array) -> Weights:
    """Of the squared error. Each clip's is relative to its RMS, so that quiet clips count too."""
    y, skip, kept = forward(w, signal)
    dy = (y - target[LOOK_BACK:]) / (np.sqrt(np.mean(target**2, axis=0)) * y.size)
    g = {"head": dy.ravel() @ rows(skip), "head_bias": dy.sum().reshape(1)}
    dskip = dy[..., None] * w["head"]
    dx = np.zeros_like(skip)
    for i, dilation in reversed(list(enumerate(DILATIONS))):
        taps, a = kept[i]
        g[f"mix{i}"], g[f"mix_bias{i}"] = rows(dx).T @ rows(a), rows(dx).sum(axis=0)
        da = times(dx, w[f"mix{i}"])
        da[-len(dskip) :] += dskip
        dz = da * (1 - a * a)
        g[f"conv{i}"] = (rows(dz).T @ rows(taps)).reshape(CHANNELS, CHANNELS, TAPS)
        g[f"conv_bias{i}"] = rows(dz).sum(axis=0)
        g[f"mixin{i}"] = signal[-len(a) :].ravel() @ rows(dz)
        dtaps = times(dz, w[f"conv{i}"].reshape(CHANNELS, -1)).reshape(*a.shape, TAPS)
        dx = np.pad(dx, [((TAPS - 1) * dilation, 0), (0, 0), (0, 0)])
        for k in range(TAPS):
            dx[k * dilation :][: len(a)] += dtaps[..., k]
    g["rechannel"] = signal.ravel() @ rows(dx)
    return g


def train(random: np.random.Generator) -> Weights:
    """Adam, with a rate that falls to zero along a cosine."""
    x = signals(random, 4096)
    y = circuit(x)
    w = initial_weights(random)
    mean = {name: np.zeros_like(value) for name, value in w.items()}
    square = {name: np.zeros_like(value) for name, value in w.items()}
    for step in range(1, STEPS + 1):
        clips = random.integers(x.shape[1], size=BATCH)
        rate = 2e-3 * (1 + np.cos(np.pi * step / STEPS)) * min(step / 200, 1)
        for name, g in gradients(w, x[:, clips], y[:, clips]).items():
            mean[name] += 0.1 * (g - mean[name])
            square[name] += 0.01 * (g * g - square[name])
            w[name] -= rate * mean[name] / (np.sqrt(square[name]) + 1e-9)
    return w


def error_to_signal(w: Weights, x: Array) -> float:
    """The energy of the error over that of the circuit's output."""
    want = circuit(x)[LOOK_BACK:]
    return float(np.mean((forward(w, x)[0] - want) ** 2) / np.mean(want**2))


def main(path: Path) -> None:
    w = {name: value.round(6) for name, value in train(np.random.default_rng(1)).items()}
    error = error_to_signal(w, signals(np.random.default_rng(2), 512))
    print(f"error-to-signal ratio on held-out clips: {error:.2e}")
    array = {
        "input_size": 1,
        "condition_size": 1,
        "channels": CHANNELS,
        "kernel_size": TAPS,
        "dilations": DILATIONS,
        "activation": "Tanh",
        "gated": False,
        "head_size": 1,
        "head_bias": True,
    }
    model = {
        "version": "0.5.4",
        "architecture": "WaveNet",
        "sample_rate": RATE,
        "metadata": {
            "name": "Diode clipper",
            "modeled_by": "Turnpike",
            "gear_type": "pedal",
            "tone_type": "overdrive",
            "training": {"validation_esr": float(f"{error:.2e}")},
        },
        "config": {"layers": [array], "head": None, "head_scale": 1.0},
        "weights": [round(float(v), 6) for value in w.values() for v in value.ravel()] + [1.0],
    }
    path.write_text(json.dumps(model) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
