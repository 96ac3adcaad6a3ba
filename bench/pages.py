"""Fills in the generated parts of the README and the two pages on performance.

Usage: pages.py kernels|networks RUNS
"""

import json
import re
import sys
from pathlib import Path

import charts
import networks
from report import (
    GROWTH,
    PEER_NAMES,
    PEERS,
    Run,
    Table,
    base_case,
    case_table,
    group_table,
    opponents_text,
    ratio_text,
    summary_text,
    time_text,
    variant_table,
    word_columns,
)

ROOT = Path(__file__).resolve().parent.parent
HEADLINE = {
    "tiny": "LSTM and GRU of 16 to 40 units, on blocks of samples",
    "batched": "Batches of layers of 16 to 64 units",
    "step": "One step of 96 to 128 units",
    "sequence": "Sequences, 48 to 1,024 units",
    "pool-nchw": "Pooling, channels-first",
    "pool-nhwc": "Pooling, channels-last",
    "pool-backward": "Pooling, backward",
    "dense": "Dense",
    "conv": "Convolution",
    "stream": "Streaming convolution",
    "matmul": "Products of two run-time matrices",
    "narrow": "Narrow layers, of 1 to 24 outputs",
    "vector": "Elementwise",
    "formula": "Fused formulas",
    "norm": "Softmax, layer norm and RMS norm",
}
# The README's rows, by their first cells.
README_ROWS = {
    "trained": "Published ONNX models",
    "exported": "Small ONNX models from PyTorch",
    "tiny": "Small LSTM and GRU layers",
    "conv": "Convolution",
    "dense": "Dense layers",
}
# These groups are measured against other cases, in tables of their own.
TWINNED = ("half", "silence", "subnormal", "growth")


def markdown(table: Table) -> str:
    rule = ["---" if words else "--:" for words in word_columns(table)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [table[0], rule, *table[1:]])


def headline(run: Run) -> str:
    table = [["", "Times as fast: mean (lowest)", "Fastest peer (in how many cases)"]]
    for group, text in HEADLINE.items():
        cases = run.groups()[group]
        table.append([text, summary_text(c.ratio(PEERS) for c in cases), opponents_text(cases)])
    return (
        f"On one core of an {run.machine()}, each case against the fastest of oneDNN, "
        f"ONNX Runtime and Eigen (`bench/compare`):\n\n{markdown(table)}"
    )


def losses(run: Run) -> Table:
    table = [["case", "ratio", "to"]]
    for case in run.cases.values():
        if (ratio := case.ratio(PEERS)) is not None and ratio < 0.995:
            table.append([case.spec, ratio_text(ratio), opponents_text([case])])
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
    table = [["case", "time", "vs one thread", "vs peer", "fastest peer"]]
    for spec, case in two.cases.items():
        time = case.times["automatic"]
        ratios = [one.cases[spec].times["automatic"] / time, case.ratio(PEERS)]
        table.append([spec, time_text(time), *map(ratio_text, ratios), opponents_text([case])])
    return table


def capped(run: Run) -> Table:
    table = [["group", "vs onednn", "vs peer", "fastest peer"]]
    for group, cases in run.groups().items():
        cells = (summary_text(c.ratio(against) for c in cases) for against in (["onednn"], PEERS))
        table.append([group, *cells, opponents_text(cases)])
    return table


def trusted_run(path: Path, of_models: bool = False) -> Run:
    """Keeps the models or the kernels, and stops unless their peers ran and their controls held."""
    run = Run(json.loads(path.read_text()))
    run.cases = {s: case for s, case in run.cases.items() if s.startswith("model:") == of_models}
    peers = [networks.PEER] if of_models else PEERS
    if missing := [PEER_NAMES[peer] for peer in peers if peer not in run.versions()]:
        sys.exit(f"Nothing is published: {path} has no times for {', '.join(missing)}.")
    if run.failed_controls():
        sys.exit(f"Nothing is published: take {path} again on a quiet machine.\n{run.control()}")
    return run


def fill(parts: dict[str, str]) -> None:
    marked = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    for path in (ROOT / "docs").glob("performance*.md"):
        text = path.read_text()
        path.write_text(
            marked.sub(lambda m: f"{m[1]}{parts[m[2]]}\n{m[3]}" if m[2] in parts else m[0], text)
        )


def fill_readme(run: Run) -> None:
    """Rewrites the last cell of each row whose group the run has."""
    path = ROOT / "README.md"
    text = path.read_text()
    for group, cases in run.groups().items():
        if group in README_ROWS:
            ratios = summary_text(case.ratio(PEERS) for case in cases)
            row = rf"^(\| {README_ROWS[group]} \|[^|]*\|).*"
            text = re.sub(row, rf"\1 {ratios} |", text, flags=re.MULTILINE)
    path.write_text(text)


def publish_networks(runs: Path) -> None:
    run = trusted_run(runs / "networks.json", of_models=True)
    fill_readme(run)
    fill(
        {
            "network_setting": f"{run.setting()}\n{run.control()}",
            "network_targets": markdown(networks.target_table(run)),
            "network_times": markdown(networks.time_table(run)),
            "network_loads": markdown(networks.load_table(run)),
        },
    )
    charts.models(run, ROOT / "docs" / "images" / "models.svg")


def publish_kernels(runs: Path) -> None:
    run, two, avx2 = (trusted_run(runs / f"{name}.json") for name in ("all", "threads", "avx2"))
    shown = [c for c in run.cases.values() if c.group not in TWINNED]
    fill_readme(run)
    fill(
        {
            "headline": headline(run),
            "setting": f"{run.setting()}\n{run.control()}",
            "groups": markdown([row for row in group_table(run) if row[0] not in TWINNED]),
            "losses": markdown(losses(run)),
            "cases": markdown(case_table(run, shown)),
            "variants": markdown(variant_table(run)),
            "growth": markdown(growth(run)),
            "threads": f"{two.control()}\n\n{markdown(threads(run, two))}",
            "avx2": f"{avx2.cap()}\n{avx2.control()}\n\n{markdown(capped(avx2))}",
        },
    )
    charts.against_peers(run, HEADLINE, ROOT / "docs" / "images" / "peers.svg")
    charts.jit_by_size(run, ROOT / "docs" / "images" / "jit.svg")


if __name__ == "__main__":
    {"kernels": publish_kernels, "networks": publish_networks}[sys.argv[1]](Path(sys.argv[2]))
