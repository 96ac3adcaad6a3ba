"""Audio files for the tests of programs, through libsndfile."""

import ctypes as c
import ctypes.util
import os
import tempfile
from array import array
from collections import namedtuple
from pathlib import Path

WAV_16, WAV_FLOAT, FLAC_16 = 0x010002, 0x010006, 0x170002
READ, WRITE = 0x10, 0x20
Audio = namedtuple("Audio", "channels rate format")

library = c.CDLL(ctypes.util.find_library("sndfile"))
library.sf_open.restype = c.c_void_p


class Info(c.Structure):
    _fields_ = [("frames", c.c_int64)]
    _fields_ += [(name, c.c_int) for name in ["rate", "channels", "format", "sections", "seekable"]]


def transfer(path, mode, info, samples=None):
    file = c.c_void_p(library.sf_open(os.fsencode(path), mode, c.byref(info)))
    assert file, f"libsndfile cannot open {path}"
    if mode == READ:
        samples = array("f", [0]) * (info.frames * info.channels)
    call = library.sf_read_float if mode == READ else library.sf_write_float
    count = call(file, c.c_void_p(samples.buffer_info()[0]), c.c_int64(len(samples)))
    library.sf_close(file)
    assert count == len(samples), f"{path}: {count} of {len(samples)} samples"
    return samples


def encode(channels, rate=48000, format=WAV_FLOAT):
    """The bytes of a file, from a list of samples for each channel."""
    samples = array("f", (x for frame in zip(*channels, strict=True) for x in frame))
    with tempfile.TemporaryDirectory() as folder:
        transfer(Path(folder, "audio"), WRITE, Info(0, rate, len(channels), format), samples)
        return Path(folder, "audio").read_bytes()


def read(path):
    info = Info()
    samples = transfer(path, READ, info)
    channels = [list(samples[i :: info.channels]) for i in range(info.channels)]
    return Audio(channels, info.rate, info.format)


def silent_mp3(frames):
    """Mono at 16 kHz and 32 kbit/s. A frame is 576 samples, and no header counts the frames."""
    return (b"\xff\xf3\x48\xc0" + bytes(140)) * frames


def with_id3v1(content):
    return content + b"TAG" + b"A title".ljust(125, b"\0")


def with_id3v2(content):
    return b"ID3\3\0\0\0\0\x10\0" + b"TIT2\0\0\0\x08\0\0\0A title".ljust(2048, b"\0") + content
