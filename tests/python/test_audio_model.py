import copy
import json
import os

import numpy as np
import pytest
import turnpike
from helpers import CLIPPER, Case, cases, mixer, noise, refused, same


def clipper_in_float64(samples):
    """NAM's WaveNet, for one array of ungated layers."""
    content = json.loads(CLIPPER.read_text())
    layers = content["config"]["layers"][0]
    channels, kernel = layers["channels"], layers["kernel_size"]
    weights = iter(content["weights"])

    def take(*shape):
        return np.fromiter(weights, np.float64, np.prod(shape)).reshape(shape)

    silence = (kernel - 1) * sum(layers["dilations"])
    signal = np.concatenate([np.zeros(silence), samples])[None]
    x, head = take(channels, 1) @ signal, 0
    for dilation in layers["dilations"]:
        taps, bias = take(channels, channels, kernel), take(channels, 1)
        shifted = [np.roll(x, (kernel - 1 - tap) * dilation, 1) for tap in range(kernel)]
        z = np.tanh(np.einsum("oik,kit->ot", taps, shifted) + bias + take(channels, 1) @ signal)
        head = head + z
        x = x + take(channels, channels) @ z + take(channels, 1)
    return ((take(1, channels) @ head + take(1)) * take(1))[0, silence:]


@pytest.mark.parametrize("options", [{}, {"backend": "highway"}, {"max_isa": "scalar"}])
def test_plays_like_a_float64_wavenet(options):
    samples = noise(500)
    output = turnpike.AudioModel(CLIPPER, **options)(samples)
    assert output.dtype == np.float32
    np.testing.assert_allclose(output, clipper_in_float64(samples), rtol=0, atol=1e-5)


@cases(shared=["models/audio/**/*"])
def test_case(path):
    case = Case(path)
    if case.is_refusal:
        with pytest.raises(turnpike.Error) as caught:
            turnpike.AudioModel(case.model)
        assert case.attrs["mentions"] in str(caught.value)
        return
    output = turnpike.AudioModel(case.model, **case.attrs)(case.inputs["audio"])
    if case.inputs["audio"].ndim > case.outputs["audio"].ndim:
        output = output.squeeze(1)
    case.check("audio", output)


def test_keeps_its_state_until_reset():
    amp, samples = turnpike.AudioModel(CLIPPER), noise(300)
    whole = amp(samples)
    assert not np.array_equal(amp(samples), whole)
    amp.reset()
    same(np.concatenate([amp(block) for block in np.split(samples, [1, 1, 70])]), whole)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_goes_on_by_itself(duplicate):
    amp, samples = turnpike.AudioModel(CLIPPER), noise(100)
    amp(samples)
    other = duplicate(amp)
    want = amp(samples)
    amp.reset()
    del amp
    same(other(samples), want)


def test_every_form_of_source(tmp_path):
    class BytesPath:
        def __fspath__(self):
            return os.fsencode(CLIPPER)

    content, samples = CLIPPER.read_bytes(), noise(20)
    odd = tmp_path / os.fsdecode(b"caf\xe9.nam")
    odd.write_bytes(content)
    want = turnpike.AudioModel(CLIPPER)(samples)
    for source in (
        str(CLIPPER),
        BytesPath(),
        odd,
        content,
        bytearray(content),
        memoryview(content),
    ):
        same(turnpike.AudioModel(source)(samples), want)


def test_info():
    amp = turnpike.AudioModel(CLIPPER)
    content, info = json.loads(CLIPPER.read_text()), amp.info
    assert (amp.sample_rate, info.has_stated_rate, info.sizes) == (48000, True, (0,))
    assert (info.name, info.author, info.loudness) == ("Diode clipper", "Turnpike", None)
    assert (info.look_back, info.is_recurrent, info.metadata) == (32, False, content["metadata"])
    assert repr(amp) == (
        '<turnpike.AudioModel "Diode clipper": NAM WaveNet, 48000 Hz, 1 -> 1 channels>'
    )
    assert mixer([[1]]).info.metadata == {}


def test_rates():
    assert turnpike.AudioModel(CLIPPER, sample_rate=96000).info.look_back == 64
    with refused("unsupported", "48000"):
        turnpike.AudioModel(CLIPPER, sample_rate=44100)
    content = json.loads(CLIPPER.read_text())
    del content["sample_rate"]
    assert turnpike.AudioModel(json.dumps(content).encode(), assumed_rate=8000).sample_rate == 8000


@pytest.mark.parametrize("shape", [(), (0,), (5,), (0, 1), (5, 1)])
def test_mono_keeps_its_shape(shape):
    samples = noise(*shape)
    same(mixer([[2]])(samples), samples + samples)


def test_channels():
    same(mixer([[1], [10]])([[1, 2], [3, 4], [5, 6]]), np.float32([[21], [43], [65]]))
    same(mixer([[1, 10]])([1, 2]), np.float32([[1, 10], [2, 20]]))


def test_wrong_shapes():
    with refused("size_mismatch", "samples: got shape [2, 6], expected [frames, 2]; transpose"):
        mixer([[1], [10]])(noise(2, 6))
    with refused("size_mismatch", "samples: got shape [6], expected [frames, 2]"):
        mixer([[1], [10]])(noise(6))
    for shape in ((1, 6), (6, 2), (6, 1, 1)):
        with refused("size_mismatch", f"got shape {list(shape)}, expected [frames] or [frames, 1]"):
            mixer([[1]])(noise(*shape))


@pytest.mark.parametrize(
    "samples",
    [
        np.int16([-32768, 0, 16384]),
        np.array([-32768, 0, 16384], ">i2"),
        np.int32([-(2**31), 0, 2**30]),
        np.uint8([0, 128, 192]),
        list(np.int16([-32768, 0, 16384])),
    ],
)
def test_pcm_is_scaled(samples):
    before = np.array(samples)
    same(mixer([[1]])(samples), np.float32([-1, 0, 0.5]))
    same(samples, before)


def test_other_integers_keep_their_values():
    for samples in ([-1, 0, 1], np.int64([-1, 0, 1])):
        same(mixer([[1]])(samples), np.float32([-1, 0, 1]))


def test_nan_raises_and_resets():
    amp, samples = turnpike.AudioModel(CLIPPER), noise(40)
    want = amp(samples)
    with refused("not_finite", "NaN", FloatingPointError):
        amp([0.5, np.nan])
    same(amp(samples), want)
