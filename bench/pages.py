"""Fills in the generated parts of the README and docs/performance.md. Usage: pages.py RUNS"""

import json
import re
import sys
from pathlib import Path

import charts
from report import (
    GROWTH,
    Run,
    Table,
    base_case,
    case_table,
    group_table,
    ratio_text,
    summary_text,
    time_text,
    variant_table,
)

ROOT = Path(__file__).resolve().parent.parent
HEADLINE = {
    "tiny": "LSTM and GRU of 16 to 40 units, on blocks of samples",
    "step": "One step of 96 to 128 units",
    "sequence": "Sequences, 48 to 1,024 units",
    "pool-nchw": "Pooling, channels-first",
    "pool-nhwc": "Pooling, channels-last",
    "pool-backward": "Pooling, backward",
    "dense": "Dense",
    "vector": "Elementwise",
}


def markdown(table: Table) -> str:
    rule = ["---"] + ["--:"] * (len(table[0]) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [table[0], rule, *table[1:]])


def headline(run: Run) -> str:
    groups = run.groups()
    table = [["", "Times as fast as the fastest peer: mean (lowest)"]]
    table += [
        [text, summary_text(c.ratio(c.peers) for c in groups[g])] for g, text in HEADLINE.items()
    ]
    fixed = summary_text(case.ratio(["eigen"]) for case in groups["tiny"])
    table.insert(2, ["The same, against Eigen with compile-time sizes", fixed])
    return (
        f"On one core of an {run.machine()}, against oneDNN, ONNX Runtime and Eigen "
        f"(`bench/compare`):\n\n{markdown(table)}"
    )


def losses(run: Run) -> Table:
    table = [["case", "to", "ratio"]]
    for case in run.cases.values():
        for peer in ("onednn", "onnxruntime", "eigen"):
            if (ratio := case.ratio([peer])) is not None and ratio < 0.995:
                table.append([case.spec, peer, ratio_text(ratio)])
    return table


def growth(run: Run) -> Table:
    table = [["case", "time", "memory", "KiB"]]
    for case in run.groups()["growth"]:
        base = run.cases[base_case(case.spec, run.cases, GROWTH) or case.spec]
        ours, before = (c.entries["automatic"]["heap_bytes"] for c in (case, base))
        time = case.times["automatic"] / base.times["automatic"]
        table.append([case.spec, f"{time:.1f}x", f"{ours / before:.1f}x", f"{ours / 1024:.0f}"])
    return table


def threads(one: Run, two: Run) -> Table:
    table = [["case", "time", "vs one thread", "vs onednn"]]
    for spec, case in two.cases.items():
        time = case.times["automatic"]
        gain = one.cases[spec].times["automatic"] / time
        if case.group not in ("vector", "step"):
            table.append(
                [spec, time_text(time), ratio_text(gain), ratio_text(case.ratio(["onednn"]))]
            )
    return table


def capped(run: Run) -> Table:
    rows = [
        [g, summary_text(c.ratio(["onednn"]) for c in cases)] for g, cases in run.groups().items()
    ]
    return [["group", "vs onednn"], *rows]


def fill(path: Path, parts: dict[str, str]) -> None:
    marked = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    path.write_text(marked.sub(lambda m: f"{m[1]}{parts[m[2]]}\n{m[3]}", path.read_text()))


def main() -> None:
    run, two, avx2 = (
        Run(json.loads(Path(sys.argv[1], f"{name}.json").read_text()))
        for name in ("all", "threads", "avx2")
    )
    table = group_table(run)
    shown = [case for case in run.cases.values() if case.group not in ("half", "silence", "growth")]
    fill(ROOT / "README.md", {"headline": headline(run)})
    fill(
        ROOT / "docs" / "performance.md",
        {
            "setting": run.setting(),
            "groups": markdown(
                [row for row in table if row[0] in ("group", *HEADLINE, "norm", "rows")]
            ),
            "losses": markdown(losses(run)),
            "cases": markdown(case_table(run, shown)),
            "variants": markdown(variant_table(run)),
            "growth": markdown(growth(run)),
            "threads": markdown(threads(run, two)),
            "avx2": markdown(capped(avx2)),
        },
    )
    charts.against_peers(run, HEADLINE, ROOT / "docs" / "images" / "peers.svg")
    charts.jit_by_size(run, ROOT / "docs" / "images" / "jit.svg")


if __name__ == "__main__":
    main()
