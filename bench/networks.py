"""The tables of the ONNX models: their times, their loading, and the targets for both."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from report import Case, Run, Table, control_text, peer_name, ratio_text, time_text

PEER = "onnxruntime"
KIB = 1024
PARTS = ("network", "state", "code")


class Target(NamedTuple):
    """The least that the peer's time over ours should be."""

    group: str
    text: str
    least: float
    summary: Callable[[Iterable[float]], float] = min
    backend: str = "automatic"
    model: str | None = None


TARGETS = [
    Target("trained", "mean", 3.5, geometric_mean),
    Target("trained", "lowest", 1.8),
    Target("trained", "GTCRN", 15, model="gtcrn"),
    Target("trained", "mean on Highway alone", 2.0, geometric_mean, "highway"),
    Target("trained-f16", "lowest", 5.0),
    Target("exported", "mean", 5.0, geometric_mean),
    Target("exported", "lowest", 2.0),
]


def network_cases(run: Run) -> list[Case]:
    return [case for case in run.cases.values() if case.is_network()]


def model_name(case: Case) -> str:
    """The name of the case's file, and any storage."""
    keys = dict(re.findall(r"[:,](\w+)=(.*?)(?=,\w+=|$)", case.spec))
    return Path(keys["case"]).stem + (f", {keys['storage']}" if "storage" in keys else "")


class Load:
    """Times are in microseconds, and sizes in bytes."""

    def __init__(self, run: Run, case: Case) -> None:
        loads: dict[str, dict[str, float]] = run.context["loads"][case.spec]
        ours = loads["automatic"]
        self.time = ours["us"]
        self.peer_time = loads[PEER]["us"] if PEER in loads else None
        self.ratio = self.peer_time / self.time if self.peer_time else None
        self.weights = ours["weights"]
        self.parts = [ours[part] for part in PARTS]
        self.held = sum(self.parts)
        self.budget = 1.2 * self.weights + ours["values"] + KIB * KIB


def time_table(run: Run) -> Table:
    peer = peer_name(PEER)
    ratios = ["times as fast", "on Highway", "control", "RMS error"]
    table = [["model", "Turnpike", "Highway alone", peer, *ratios, f"{peer}'s fastest way"]]
    for case in network_cases(run):
        error = case.entries["automatic"].get("error")
        table.append(
            [
                model_name(case),
                *(time_text(case.times.get(name)) for name in ("automatic", "highway", PEER)),
                *(ratio_text(case.ratio([PEER], ours)) for ours in ("automatic", "highway")),
                control_text(case),
                "-" if error is None else f"{error:.1e}",
                case.way(PEER) if PEER in case.entries else "-",
            ]
        )
    return table


def load_table(run: Run) -> Table:
    times = ["load", peer_name(PEER), "times as fast"]
    sizes = (f"{name} KiB" for name in ("weights", *PARTS, "held", "budget"))
    table = [["model", *times, *sizes]]
    for case in network_cases(run):
        load = Load(run, case)
        amounts = (load.weights, *load.parts, load.held, load.budget)
        cells = [time_text(load.time), time_text(load.peer_time), ratio_text(load.ratio)]
        table.append([model_name(case), *cells, *(f"{size / KIB:,.0f}" for size in amounts)])
    return table


def target_table(run: Run) -> Table:
    """A target is judged on those of its cases that ran."""
    table = [["measure", "cases", "ratio", "target", "met"]]

    def judge(
        text: str,
        ratios: Iterable[float | None],
        least: float,
        summary: Callable[[Iterable[float]], float] = min,
    ) -> None:
        if known := [ratio for ratio in ratios if ratio is not None]:
            reached = summary(known)
            cells = [str(len(known)), ratio_text(reached), ratio_text(least)]
            table.append([text, *cells, "yes" if reached >= least else "NO"])

    cases = network_cases(run)
    for t in TARGETS:
        chosen = (c for c in cases if c.group == t.group and t.model in (None, model_name(c)))
        ratios = (case.ratio([PEER], t.backend) for case in chosen)
        judge(f"{t.group}: {t.text}", ratios, t.least, t.summary)
    loads = [Load(run, case) for case in cases]
    judge("loading: lowest", (load.ratio for load in loads), 1)
    judge("memory: lowest budget over held", (x.budget / x.held for x in loads if x.held > 0), 1)
    return table
