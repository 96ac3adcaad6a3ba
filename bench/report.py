"""Turns the benchmark's JSON into medians, ratios and tables."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import Any

OURS = ("automatic", "highway", "jit")
PEERS = ("onednn", "onnxruntime", "eigen")
RUNTIMES = ("onednn", "onnxruntime")
Table = list[list[str]]

# A case with one of these keys is measured against the same case with the other text.
VARIANTS = {",weights=f16": "", ",weights=bf16": "", "signal=silence": "signal=unbiased"}
# The same for the cases that are ten times their base case.
GROWTH = {"steps=1000": "steps=100", "batch=10,": "batch=1,", "x20x200": "x20x20"}


def base_case(spec: str, among: Container[str], changes: dict[str, str]) -> str | None:
    bases = (spec.replace(key, plain) for key, plain in changes.items() if key in spec)
    return next((base for base in bases if base in among), None)


@dataclass
class Case:
    spec: str
    group: str
    times: dict[str, float] = field(default_factory=dict)  # microseconds
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)

    def ratio(self, against: Sequence[str], ours: str = "automatic") -> float | None:
        """The fastest of the others' times over ours."""
        others = [self.times[name] for name in against if name in self.times]
        return min(others) / self.times[ours] if others and ours in self.times else None

    @property
    def peers(self) -> Sequence[str]:
        """Eigen's fixed-size layers are a comparison of their own."""
        return RUNTIMES if "hidden=" in self.spec else PEERS


class Run:
    def __init__(self, results: dict[str, Any]) -> None:
        self.context = results["context"]["turnpike"]
        self.cases = {spec: Case(spec, group) for spec, group in self.context["groups"].items()}
        repeats: dict[str, list[dict[str, Any]]] = {}
        for entry in results["benchmarks"]:
            if entry["run_type"] == "iteration":
                repeats.setdefault(entry["name"], []).append(entry)
        for name, entries in repeats.items():
            spec, contestant = name.rsplit("/", 1)
            self.cases[spec].times[contestant] = median(e["real_time"] for e in entries)
            self.cases[spec].entries[contestant] = entries[0]

    def groups(self) -> dict[str, list[Case]]:
        groups: dict[str, list[Case]] = {}
        for case in self.cases.values():
            groups.setdefault(case.group, []).append(case)
        return groups

    def limit(self, case: Case) -> float:
        """Microseconds at the FMA peak, or to fetch what each cache cannot hold."""
        work, machine = case.entries["automatic"], self.context["machine"]
        seconds, held = work["flops"] / machine["flops"], 0
        for level in machine["levels"]:
            seconds = max(seconds, work["passes"] * (work["bytes"] - held) / level["bandwidth"])
            held = level["size"] * self.context["threads"]
        return float(seconds * 1e6 / self.context["threads"])

    def machine(self) -> str:
        """The CPU, and the instruction set that the plans name."""
        labels = " ".join(case.entries["automatic"]["label"] for case in self.cases.values())
        isa = re.search(r"\b(avx512|avx2|sse4|neon|scalar)\b", labels)
        return f"{self.context['cpu']}{f' with {isa[0]}' if isa else ''}"

    def setting(self) -> str:
        c = self.context
        versions = {
            peer: case.entries[peer]["label"]
            for peer in PEERS
            for case in self.cases.values()
            if peer in case.entries
        }
        peers = ", ".join(f"{peer} {version}" for peer, version in versions.items())
        levels = ", ".join(
            f"{x['name']} {x['bandwidth'] / 1e9:.0f}" for x in c["machine"]["levels"]
        )
        cap = f", capped at {c['max_isa']}" if c["max_isa"] else ""
        return (
            f"{self.machine()}, {c['threads']} thread(s){cap}, {c['machine']['compiler']}. "
            f"Peers: {peers or 'none, so this compares only Highway with the JIT'}.\n"
            f"One core: {c['machine']['flops'] / 1e9:.0f} GFLOP/s; reads in GB/s: {levels}.\n"
            f"Times are medians of {c['repetitions']} interleaved repetitions, in microseconds."
        )


def time_text(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def ratio_text(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def summary_text(ratios: Iterable[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio is not None]
    return f"{geometric_mean(known):.2f} ({min(known):.2f})" if known else "-"


def case_table(run: Run, cases: Iterable[Case]) -> Table:
    table = [["case", *OURS, *PEERS, "vs peer", "jit gain", "of limit", "create"]]
    for case in cases:
        table.append(
            [
                case.spec,
                *(time_text(case.times.get(name)) for name in OURS + PEERS),
                ratio_text(case.ratio(case.peers)),
                ratio_text(case.ratio(["highway"], "jit")),
                f"{run.limit(case) / case.times['automatic']:.0%}",
                time_text(case.entries["automatic"].get("create_us")),
            ]
        )
    return table


def group_table(run: Run) -> Table:
    """Each cell is the geometric mean, with the lowest case in brackets."""
    table = [
        ["group", "vs peer", "vs eigen", "vs onednn", "highway vs runtimes", "jit gain", "vs best"]
    ]
    for group, cases in run.groups().items():
        table.append(
            [
                group,
                summary_text(case.ratio(case.peers) for case in cases),
                summary_text(case.ratio(["eigen"]) for case in cases),
                summary_text(case.ratio(["onednn"]) for case in cases),
                summary_text(case.ratio(RUNTIMES, "highway") for case in cases),
                summary_text(case.ratio(["highway"], "jit") for case in cases),
                summary_text(case.ratio(["highway", "jit"]) for case in cases),
            ]
        )
    return table


def variant_table(run: Run) -> Table:
    table = [["case", "time", "plain case", "speed-up"]]
    for spec, case in run.cases.items():
        if base := base_case(spec, run.cases, VARIANTS):
            ours, theirs = case.times["automatic"], run.cases[base].times["automatic"]
            table.append([spec, time_text(ours), time_text(theirs), ratio_text(theirs / ours)])
    return table


def aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in table
    )


def as_text(run: Run) -> str:
    legend = (
        "vs X: X's time over automatic's; peer is the fastest one, best our better backend.\n"
        "jit gain: highway over jit. of limit: the machine's bound over our time.\n"
        "Groups show the geometric mean, and the lowest case in brackets."
    )
    tables = [case_table(run, run.cases.values()), variant_table(run), group_table(run)]
    return "\n\n".join([run.setting(), *(aligned(t) for t in tables if len(t) > 1), legend])
