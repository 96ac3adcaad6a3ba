"""Turns the benchmark's JSON into medians, ratios and tables."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import Any

OURS = ("automatic", "highway", "jit")
PEER_NAMES = {"onednn": "oneDNN", "onnxruntime": "ONNX Runtime", "eigen": "Eigen"}
PEERS = tuple(PEER_NAMES)
RUNTIMES = ("onednn", "onnxruntime")
Table = list[list[str]]

# How far the same code, timed twice, may be from itself.
CONTROL_LIMIT = 0.03

# A case whose SPEC has the first text is measured against the same SPEC with the second.
Changes = list[tuple[str, str]]
VARIANTS: Changes = [
    (",weights=f16", ""),
    (",weights=bf16", ""),
    (",storage=f16", ""),
    (",storage=bf16", ""),
    ("signal=silence", "signal=unbiased"),
    ("signal=faded", "signal=restored"),
    (",signal=faded", ""),
    (",signal=decayed", ""),
    (",dilation=512,", ",dilation=1,"),
    (",frames=16", ""),
]
# The same for the cases that are ten times their base case.
GROWTH: Changes = [("steps=1000", "steps=100"), ("batch=10,", "batch=1,"), ("x20x200", "x20x20")]


def peer_name(peer: str) -> str:
    return PEER_NAMES.get(peer, peer)


def base_case(spec: str, among: Container[str], changes: Changes) -> str | None:
    bases = (spec.replace(key, plain) for key, plain in changes if key in spec)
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

    def players(self) -> list[str]:
        return [name for name in self.times if name not in (*OURS, "control", *PEERS)]

    def peers(self) -> list[str]:
        """A player is one if its output was checked."""
        return [*PEERS, *(name for name in self.players() if "difference" in self.entries[name])]

    def frames(self) -> float:
        """Of a model's call."""
        return float(self.entries["automatic"].get("frames", 1))

    def is_network(self) -> bool:
        return "calls" in self.entries["automatic"]

    def fastest_peer(self) -> str | None:
        ran = [(self.times[peer], peer) for peer in self.peers() if peer in self.times]
        return min(ran)[1] if ran else None

    def way(self, peer: str) -> str:
        """The fastest of that peer's ways to run the case, which is the one that was timed."""
        return str(self.entries[peer]["label"].partition(": ")[2])

    def opponent(self) -> str | None:
        peer = self.fastest_peer()
        if peer == "eigen" and self.way(peer) == "compile-time sizes":
            return "Eigen with compile-time sizes"
        return peer_name(peer) if peer else None

    def control(self) -> float:
        return self.times["control"] / self.times["automatic"]

    def control_holds(self) -> bool:
        return abs(self.control() - 1) <= CONTROL_LIMIT


def read_cases(groups: dict[str, str], benchmarks: list[dict[str, Any]]) -> dict[str, Case]:
    """`groups` has each SPEC's group, and `benchmarks` Google Benchmark's entries."""
    cases = {spec: Case(spec, group) for spec, group in groups.items()}
    repeats: dict[str, list[dict[str, Any]]] = {}
    for entry in benchmarks:
        if entry["run_type"] == "iteration":
            repeats.setdefault(entry["name"], []).append(entry)
    for name, entries in repeats.items():
        spec, contestant = name.rsplit("/", 1)
        cases[spec].times[contestant] = median(e["real_time"] for e in entries)
        cases[spec].entries[contestant] = entries[0]
    return cases


class Run:
    def __init__(self, results: dict[str, Any]) -> None:
        self.context = results["context"]["turnpike"]
        self.cases = read_cases(self.context["groups"], results["benchmarks"])

    def groups(self) -> dict[str, list[Case]]:
        groups: dict[str, list[Case]] = {}
        for case in self.cases.values():
            groups.setdefault(case.group, []).append(case)
        return groups

    def players(self) -> list[str]:
        return sorted({name for case in self.cases.values() for name in case.players()})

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

    def versions(self) -> dict[str, str]:
        """Of the peers and players that ran."""
        return {
            peer: case.entries[peer]["label"].partition(": ")[0]
            for peer in (*PEERS, *self.players())
            for case in self.cases.values()
            if peer in case.entries
        }

    def cap(self) -> str:
        """Who keeps to --max-isa, and who does not."""
        capped = "Turnpike and oneDNN are" if "onednn" in self.versions() else "Turnpike is"
        free = " and ".join(peer_name(peer) for peer in self.versions() if peer != "onednn")
        others = f" Not capped, and free to use all that this CPU has: {free}." if free else ""
        return f"{capped} capped at {self.context['max_isa']}.{others}"

    def failed_controls(self) -> list[Case]:
        return [case for case in self.cases.values() if not case.control_holds()]

    def control(self) -> str:
        errors = [abs(case.control() - 1) for case in self.cases.values()]
        text = (
            f"Control: the same code, timed twice, differs by {median(errors):.1%} in the median "
            f"case and {max(errors):.1%} in the worst; {CONTROL_LIMIT:.0%} is allowed."
        )
        if failed := self.failed_controls():
            text += f"\nTHE CONTROL FAILED in {len(failed)} of {len(errors)} cases. Do not trust:"
            text += "".join(f"\n  {case.spec} ({case.control():.3f})" for case in failed)
        return text

    def setting(self) -> str:
        c = self.context
        peers = ", ".join(f"{peer_name(peer)} {v}" for peer, v in self.versions().items())
        levels = ", ".join(
            f"{x['name']} {x['bandwidth'] / 1e9:.0f}" for x in c["machine"]["levels"]
        )
        cap = f"{self.cap()}\n" if c["max_isa"] else ""
        return (
            f"{self.machine()}, {c['threads']} thread(s), {c['machine']['compiler']}. "
            f"Peers: {peers or 'none, so this compares only Highway with the JIT'}.\n{cap}"
            f"One core: {c['machine']['flops'] / 1e9:.0f} GFLOP/s; reads in GB/s: {levels}.\n"
            f"Times are in microseconds, from at least {c['repetitions']} repetition(s)."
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


def control_text(case: Case) -> str:
    return f"{case.control():.3f}{'' if case.control_holds() else ' FAILED'}"


def opponents_text(cases: Iterable[Case]) -> str:
    """Who was the fastest peer, and if that varies, in how many of the cases."""
    wins = Counter(name for case in cases if (name := case.opponent()))
    names = (name if len(wins) == 1 else f"{name} ({n})" for name, n in wins.most_common())
    return ", ".join(names) or "-"


def case_table(run: Run, cases: Iterable[Case]) -> Table:
    ratios = ["control", "vs peer", "jit gain", "of limit"]
    table = [["case", *OURS, *PEERS, *ratios, "create", "fastest peer"]]
    for case in cases:
        peer = case.fastest_peer()
        table.append(
            [
                case.spec,
                *(time_text(case.times.get(name)) for name in OURS + PEERS),
                control_text(case),
                ratio_text(case.ratio(case.peers())),
                ratio_text(case.ratio(["highway"], "jit")),
                "-" if case.is_network() else f"{run.limit(case) / case.times['automatic']:.0%}",
                time_text(case.entries["automatic"].get("create_us")),
                f"{peer_name(peer)}: {case.way(peer)}" if peer else "-",
            ]
        )
    return table


def group_table(run: Run) -> Table:
    """Each cell is the geometric mean, with the lowest case in brackets."""
    peers = [peer for case in run.cases.values() for peer in case.peers()]
    columns: dict[str, tuple[Sequence[str], str]] = {
        "vs peer": (peers, "automatic"),
        **{f"vs {peer}": ([peer], "automatic") for peer in (*PEERS, *run.players())},
        "highway vs runtimes": (RUNTIMES, "highway"),
        "jit gain": (["highway"], "jit"),
        "vs best": (["highway", "jit"], "automatic"),
    }
    table = [["group", *columns, "fastest peer"]]
    for group, cases in run.groups().items():
        cells = (summary_text(case.ratio(*pair) for case in cases) for pair in columns.values())
        table.append([group, *cells, opponents_text(cases)])
    return table


def variant_table(run: Run) -> Table:
    table = [["case", "time", "plain case", "speed-up", "control"]]
    for spec, case in run.cases.items():
        if base := base_case(spec, run.cases, VARIANTS):
            ours, plain = case.times["automatic"], run.cases[base]
            theirs = plain.times["automatic"] * case.frames() / plain.frames()
            cells = [time_text(ours), time_text(theirs), ratio_text(theirs / ours)]
            table.append([spec, *cells, control_text(case)])
    return table


def player_table(run: Run) -> Table:
    table = [["case", "player", "time", "ratio", "differs by", "way"]]
    for spec, case in run.cases.items():
        for name in case.players():
            difference = case.entries[name].get("difference")
            cells = [time_text(case.times[name]), ratio_text(case.ratio([name]))]
            cells.append("not checked" if difference is None else f"{difference:.1e}")
            table.append([spec, name, *cells, case.way(name)])
    return table


def word_columns(table: Table) -> list[bool]:
    """Which columns hold words, and so are aligned to the left."""
    return [any(cell[:1].isalpha() for cell in column[1:]) for column in zip(*table, strict=True)]


def aligned(table: Table) -> str:
    formats = [
        f"{'<' if words else '>'}{max(map(len, column))}"
        for words, column in zip(word_columns(table), zip(*table, strict=True), strict=True)
    ]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in table)


def as_text(run: Run, more: Iterable[Table] = ()) -> str:
    legend = (
        "vs X: X's time over automatic's; peer is the fastest one, best our better backend.\n"
        "control: a second automatic plan's time over the first's. jit gain: highway over jit.\n"
        "of limit: the machine's bound over our time.\n"
        "Groups show the geometric mean, and the lowest case in brackets."
    )
    if run.players():
        legend += "\ndiffers by: the largest difference between a player's output and ours."
    cases = case_table(run, run.cases.values())
    tables = [cases, player_table(run), variant_table(run), group_table(run), *more]
    shown = (aligned(table) for table in tables if len(table) > 1)
    return "\n\n".join([run.setting(), *shown, legend, run.control()])
