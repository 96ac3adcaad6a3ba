"""Installs the peers, builds the benchmark program, and runs it case by case."""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Any

import networks
import report

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-bench"
PEERS = ROOT / ".tools" / "peers"
PROGRAM = BUILD / "bench" / "turnpike-bench"
PACKAGES = ["onednn=3.13", "onnxruntime-cpp=1.24=*cpu*", "eigen=5.0"]
ONEDNN_ISA = {"sse4": "SSE41", "avx2": "AVX2"}
MODEL_PATH = re.compile(r"(?<=^model:(?:case|file)=)[^,]+")
# A case whose control fails is measured again after all the others, when the machine may be calmer.
ATTEMPTS = 3
# The processes in which each library loads an ONNX model.
LOADS = 9


class Failure(Exception):
    """A cause to print before stopping."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(*command: str | Path, env: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    except FileNotFoundError as problem:
        raise Failure(f"{command[0]} is missing; scripts/install-deps installs it") from problem
    if done.returncode != 0:
        output = done.stderr if command[0] == PROGRAM else done.stdout[-4000:] + done.stderr
        raise Failure(output.strip() or f"{command[0]} ended with status {done.returncode}")
    return done.stdout


def install_peers() -> bool:
    marker = PEERS / "complete"
    if marker.exists():
        return True
    installer = shutil.which("micromamba") or shutil.which("conda")
    if installer is None:
        say("Neither micromamba nor conda is here, so this compares only Highway with the JIT.")
        return False
    say("Installing oneDNN, ONNX Runtime and Eigen from conda-forge ...")
    shutil.rmtree(PEERS, ignore_errors=True)
    try:
        channel = ["--override-channels", "-c", "conda-forge"]
        run(installer, "create", "-y", "-q", "-p", PEERS, *channel, *PACKAGES)
    except Failure as problem:
        say(f"{problem}\nThe peers did not install, so this compares only Highway with the JIT.")
        return False
    marker.touch()
    return True


def build() -> None:
    peers = f"-Dbench_peers={PEERS if install_peers() else ''}"
    say("Building (a few minutes the first time) ...")
    if (BUILD / "build.ninja").exists():
        run("meson", "configure", BUILD, peers)
    else:
        options = ["-Dbench=enabled", "-Dtests=disabled", "-Dexamples=disabled", peers]
        run("meson", "setup", BUILD, ROOT, "--default-library=static", *options)
    run("ninja", "-C", BUILD, f"-j{os.cpu_count() or 1}", "bench/turnpike-bench")


def listed_cases() -> dict[str, str]:
    """Each SPEC's group. The list's paths start at ROOT, and these at the caller's directory."""
    lines = (ROOT / "bench" / "cases.txt").read_text().splitlines()
    return {
        MODEL_PATH.sub(lambda path: os.path.relpath(ROOT / path[0]), spec): group
        for group, spec in (line.split() for line in lines if not line.startswith("#"))
    }


def available(cases: dict[str, str]) -> dict[str, str]:
    """Leaves out the listed models whose folder is absent: it is no part of the project."""
    folders = {spec: Path(path[0]).parent for spec in cases if (path := MODEL_PATH.search(spec))}
    absent = {spec: folder for spec, folder in folders.items() if not folder.is_dir()}
    for group, folder in {cases[spec]: folder for spec, folder in absent.items()}.items():
        say(f"Skipping {group}: there is no folder {folder}.")
    return {spec: group for spec, group in cases.items() if spec not in absent}


def chosen_cases(arguments: argparse.Namespace) -> dict[str, str]:
    listed = listed_cases()
    for group in arguments.group:
        if group not in listed.values():
            raise Failure(
                f"no group {group}; there are {', '.join(dict.fromkeys(listed.values()))}"
            )
    if not arguments.case and not arguments.group:
        return available(listed)
    cases = available({spec: group for spec, group in listed.items() if group in arguments.group})
    for spec in map(str.strip, arguments.case):
        if spec.startswith("-"):
            raise Failure(f"{spec}: expected a SPEC such as lstm:input=1,hidden=16")
        cases[spec] = listed.get(spec, "yours")
    if not cases:
        raise Failure("no case is left to run")
    return cases


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    if "cpu family" not in fields:
        return platform.machine()
    # A virtual machine's model name often leaves out the generation.
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def batches(cases: dict[str, str]) -> list[list[str]]:
    """Cases that are compared with each other are timed together, so drift hits them alike."""
    by_base: dict[str, list[str]] = {}
    for spec in cases:
        base = report.base_case(spec, cases, report.VARIANTS + report.GROWTH)
        by_base.setdefault(base or spec, []).append(spec)
    return list(by_base.values())


def measure_loads(case: report.Case, env: dict[str, str]) -> dict[str, dict[str, float]]:
    """Each load has a fresh process, since both libraries keep what a first load made."""
    runs: dict[str, list[dict[str, float]]] = {
        name: [] for name in ("automatic", *report.PEERS) if name in case.times
    }
    for _ in range(LOADS):
        for name, loads in runs.items():
            loads.append(json.loads(run(PROGRAM, f"--load={name}", case.spec, env=env)))
    return {
        name: {key: median(load[key] for load in loads) for key in loads[0]}
        for name, loads in runs.items()
    }


def measure(cases: dict[str, str], arguments: argparse.Namespace) -> dict[str, Any]:
    env = dict(os.environ, OMP_NUM_THREADS=str(arguments.threads))
    # OpenMP's idle workers would otherwise spin through ONNX Runtime's bursts. This many turns
    # still bridge the gap between two calls.
    env.setdefault("GOMP_SPINCOUNT", "10000")
    if arguments.max_isa:
        env["TURNPIKE_MAX_ISA"] = arguments.max_isa
        env["ONEDNN_MAX_CPU_ISA"] = ONEDNN_ISA[arguments.max_isa]
    players = [f"--player={path}" for path in arguments.player]
    run(PROGRAM, "--check", *players, *cases)
    say("Measuring the machine's limits ...")
    machine = json.loads(run(PROGRAM, "--machine"))
    flags = [f"--threads={arguments.threads}", f"--repetitions={arguments.repetitions}", *players]
    parts: dict[int, dict[str, Any]] = {}
    todo = dict(enumerate(batches(cases)))
    total = len(todo)
    for attempt in range(ATTEMPTS):
        if attempt and todo:
            say("Measuring again where the control failed ...")
        for key, specs in list(todo.items()):
            say(f"[{key + 1}/{total}] {' '.join(specs)}")
            parts[key] = json.loads(run(PROGRAM, *flags, *specs, env=env))
            timed = report.read_cases(dict.fromkeys(specs, ""), parts[key]["benchmarks"])
            if all(case.control_holds() for case in timed.values()):
                del todo[key]
    results = {
        "context": parts[0]["context"],
        "benchmarks": [entry for part in parts.values() for entry in part["benchmarks"]],
    }
    timed = report.read_cases(cases, results["benchmarks"])
    if loaded := [case for case in timed.values() if case.is_network()]:
        say("Loading the ONNX models in fresh processes ...")
    results["context"]["turnpike"] = {
        "cpu": cpu_name(),
        "machine": machine,
        "threads": arguments.threads,
        "max_isa": arguments.max_isa,
        "repetitions": arguments.repetitions,
        "groups": cases,
        "loads": {case.spec: measure_loads(case, env) for case in loaded},
    }
    return results


def positive(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1024:
        raise argparse.ArgumentTypeError(f"got {text!r}, expected a whole number from 1 to 1024")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/compare", description="Times Turnpike and its peers: see docs/benchmarking.md."
    )
    add = parser.add_argument
    add("--case", action="append", default=[], metavar="SPEC", help="as lstm:input=1,hidden=16")
    add("--group", action="append", default=[], help="a group of bench/cases.txt")
    add("--player", action="append", default=[], metavar="FILE", help="time it on the models")
    add("--json", type=Path, metavar="FILE", help="also write Google Benchmark's JSON")
    add("--threads", type=positive, default=1, metavar="N")
    add("--max-isa", choices=list(ONEDNN_ISA), help="cap Turnpike and oneDNN, but no other peer")
    add("--repetitions", type=positive, default=9, metavar="N", help="of up to 17 rounds each")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    try:
        cases = chosen_cases(arguments)
        target = arguments.json
        if target and (target.is_dir() or not os.access(target.absolute().parent, os.W_OK)):
            raise Failure(f"cannot write {target}")
        build()
        results = measure(cases, arguments)
        measured = report.Run(results)
        print(
            report.as_text(
                measured, [networks.load_table(measured), networks.target_table(measured)]
            )
        )
        if target:
            target.write_text(json.dumps(results, indent=1))
    except (Failure, OSError) as problem:
        say(f"bench/compare: {problem}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
