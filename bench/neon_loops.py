"""Reads the inner loops of the NEON kernels, for want of an Arm machine to time them on.

Usage: python3 bench/neon_loops.py [KERNEL]...   after scripts/cross aarch64-linux-gnu

For each loop that multiplies, it prints the vectors that go to or from the stack, and the cycles
of a round on a Cortex-A72 by llvm-mca's model, which has every load hit L1.
"""

import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build-aarch64-linux-gnu"
KERNELS = ["signal", "sequence", "product", "product_folded", "steps", "interpreter"]
MCA = ["llvm-mca", "-mtriple=aarch64", "-mcpu=cortex-a72", "-iterations=100"]
MULTIPLY_ADD = re.compile(r"fml[as]\sv")
SPILL = re.compile(r"(ld|st)u?[rp]\sq.*\[sp")


def output_of(command: list[str], given: str = "") -> str:
    done = subprocess.run(command, input=given, cwd=BUILD, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def assembly(kernel: str) -> str:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    entry = next(e for e in entries if e["file"].endswith(f"hwy_kernels/{kernel}.cc"))
    words = shlex.split(entry["command"])
    return output_of([*words[: words.index("-MD")], "-S", "-o", "-", entry["file"]])


def inner_loops(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each function's stretches from a label to a jump back to it, with no such jump inside."""
    function = ""
    code: list[str] = []
    labels: dict[str, int] = {}
    for line in text.splitlines():
        if line.startswith("_Z"):
            function, code, labels = line.rstrip(":"), [], {}
        elif line.startswith(".L"):
            labels[line.rstrip(":")] = len(code)
        elif re.match(r"\t[a-z]", line):
            code.append(line.strip())
            if (start := labels.get(line.split()[-1])) is not None and "adr" not in line:
                yield function, code[start:]
                labels = {}


def main() -> None:
    print("multiply-adds  instructions  spills  cycles  function")
    for kernel in sys.argv[1:] or KERNELS:
        for function, loop in inner_loops(assembly(kernel)):
            products = sum(bool(MULTIPLY_ADD.match(line)) for line in loop)
            if products == 0 or "NEON" not in function:
                continue
            spills = sum(bool(SPILL.match(line)) for line in loop)
            cycles = int(output_of(MCA, "\n".join(loop)).split("Total Cycles:")[1].split()[0]) / 100
            name = re.sub(r"\w+::", "", output_of(["c++filt", "-p", function]).strip())
            print(f"{products:13} {len(loop):13} {spills:7} {cycles:7.1f}  {kernel}: {name}")


if __name__ == "__main__":
    main()
