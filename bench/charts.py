"""The charts of the README and of docs/performance.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import networks
from report import PEER_NAMES, PEERS, Run, time_text

plt.switch_backend("agg")
plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "0", "font.size": 10})
plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False})
BLUE = "#1f6fb2"
STYLES = {"onednn": (BLUE, "o"), "onnxruntime": ("#c8501e", "s"), "eigen": ("#2a8a4a", "^")}


def save(path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    plt.tight_layout()
    plt.savefig(path, metadata={"Date": None, "Creator": None}, facecolor="white")
    plt.close()


def against_peers(run: Run, labels: dict[str, str], path: Path) -> None:
    plt.figure(figsize=(10.5, 0.75 + 0.35 * len(labels)))
    rows = [(row, case) for row, group in enumerate(labels) for case in run.groups()[group]]
    for peer, (colour, marker) in STYLES.items():
        if dots := [(case.ratio(PEERS), row) for row, case in rows if case.fastest_peer() == peer]:
            x, y = zip(*dots, strict=True)
            plt.scatter(x, y, c=colour, marker=marker, alpha=0.75, zorder=3, label=PEER_NAMES[peer])
    plt.legend(title="Fastest peer", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    plt.axvline(1, color="black", linewidth=0.8)
    plt.xscale("log")
    plt.minorticks_off()
    low, high = plt.xlim()
    ticks = [2**power for power in range(-3, 10) if low <= 2**power <= high]
    plt.xticks(ticks, [f"{tick}x" for tick in ticks])
    plt.yticks(range(len(labels)), list(labels.values()))
    plt.gca().invert_yaxis()
    plt.grid(color="#e4e4e4")
    plt.xlabel("Fastest peer's time over Turnpike's; a mark for each case")
    save(path)


def models(run: Run, path: Path) -> None:
    cases = sorted(run.groups()["trained"], key=lambda case: case.ratio([networks.PEER]) or 0)
    ratios = [case.ratio([networks.PEER]) or 0 for case in cases]
    times = ([time_text(c.times[name]) for name in ("automatic", networks.PEER)] for c in cases)
    labels = [f"{r:.1f}x: {t[0]} against {t[1]} µs" for r, t in zip(ratios, times, strict=True)]
    plt.figure(figsize=(7.5, 2.6))
    bars = plt.barh([networks.model_name(case) for case in cases], ratios, color=BLUE, height=0.6)
    plt.bar_label(bars, labels, padding=4)
    plt.axvline(1, color="black", linewidth=0.8)
    plt.margins(x=0.42)
    plt.xlabel("Times as fast as ONNX Runtime, on one call of a published model")
    save(path)


def jit_by_size(run: Run, path: Path) -> None:
    cases = run.groups()["sizes"]
    sizes = [re.findall(r"hidden=(\d+)", case.spec)[0] for case in cases]
    gains = [case.ratio(["highway"], "jit") or 0 for case in cases]
    plt.figure(figsize=(6.5, 3))
    plt.bar_label(plt.bar(sizes, gains, color=BLUE, width=0.6), fmt="%.2f", padding=4)
    plt.axhline(1, color="black", linewidth=0.8)
    plt.margins(y=0.15)
    plt.xlabel("Hidden units of an LSTM with 2 inputs, over 64 steps")
    plt.ylabel("Highway's time over the JIT's")
    save(path)
