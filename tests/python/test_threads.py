"""None of these measures time. Those that need two threads to meet try until they do."""

import copy
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import turnpike
from helpers import CLIPPER, accumulator, each_kind, every_kind, lstm_weights, noise, same


def lets_another_thread_run(call, attempts):
    """With so long a switch interval, only a thread that gives up the GIL loses it."""
    has_run, gate = [], threading.Lock()
    gate.acquire()
    thread = threading.Thread(target=lambda: has_run.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        gate.release()
        for _ in range(attempts):
            call()
            if has_run:
                return True
        return False
    finally:
        thread.join()
        sys.setswitchinterval(interval)


def test_the_check_notices_a_call_that_keeps_the_gil():
    assert not lets_another_thread_run(lambda: sum(range(10000)), 100)


@each_kind
def test_a_call_releases_the_gil(kind):
    run, x = every_kind(40000)[kind]
    run(x)  # making a plan releases it too
    assert lets_another_thread_run(lambda: run(x), 100000)


def test_one_stream_runs_while_another_is_in_its_call():
    """A long call reads its input in place, so its output tells how far it was at each write."""
    slow = turnpike.AudioModel(CLIPPER)
    quick, quiet = copy.copy(slow), slow(np.float32([0]))[0]

    def overlaps(pool):
        x = np.zeros(2_000_000, np.float32)
        slow.reset()
        future = pool.submit(slow, x)
        time.sleep(0.001)
        x[0] = 0.5
        quick(np.float32([0]))
        x[-1] = 0.5
        y = future.result()
        return y[0] == quiet and y[-1] != quiet

    with ThreadPoolExecutor(1) as pool:
        assert any(overlaps(pool) for _ in range(200))


@pytest.mark.parametrize("kind", ["AudioModel", "Recurrent"])
def test_threads_take_turns_on_one_stream(kind):
    (shared, x), (alone, _) = every_kind(400)[kind], every_kind(400)[kind]
    with ThreadPoolExecutor(4) as pool:
        got = list(pool.map(lambda _: shared(x).tobytes(), range(400)))
    assert sorted(got) == sorted(alone(x).tobytes() for _ in range(400))


def test_threads_lose_no_update_of_a_carried_value():
    network, x = accumulator(5000), np.ones((5000, 2), np.float32)

    def work(_):
        network({"x": x})
        return np.ptp(network.carried["sum"]) + np.ptp(copy.copy(network).carried["sum"])

    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(work, range(400)))
    same(network.carried["sum"], 400 * x)


def test_threads_can_change_the_batch():
    lstm = turnpike.Recurrent(lstm_weights())

    def work(batch):
        lstm.reset()
        try:
            return lstm(noise(50, batch, 3)).shape == (50, batch, 5) and lstm.h.shape[1] in (1, 9)
        except turnpike.Error as error:
            return error.code == "size_mismatch"

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, [1, 9] * 200))


def test_threads_share_a_convolution_on_many_sizes():
    conv = turnpike.Conv(noise(4, 3, 3), padding=1)
    inputs = [noise(2, 3, 100 + length) for length in range(12)]
    want = [conv(x) for x in inputs]
    with ThreadPoolExecutor(4) as pool:
        for got, y in zip(pool.map(conv, inputs * 20), want * 20, strict=True):
            same(got, y)


def test_python_can_exit_during_a_daemon_threads_call():
    script = """
import sys, threading, time, numpy, turnpike
amp, x, started = turnpike.AudioModel(sys.argv[1]), numpy.zeros(2000, "f"), threading.Event()
def play(amp=amp, x=x):
    started.set()
    while True:
        amp(x)
class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)
sys.modules["slow_to_go"] = SlowToGo()
threading.Thread(target=play, daemon=True).start()
started.wait()
"""
    result = subprocess.run([sys.executable, "-c", script, CLIPPER], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
