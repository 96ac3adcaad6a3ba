"""Has the frameworks solve every problem, and replaces solved/. Run it through scripts/oracle."""

import tempfile
from pathlib import Path

import by_keras
import by_onnxruntime
import by_pytorch
import by_pytorch_conv
import by_pytorch_formulas
import by_pytorch_networks
import by_pytorch_rows
import differences
import guide
import keras
import onnxruntime
import torch

SOLVED = Path(__file__).resolve().parent / "solved"
MOST_BYTES = 1_000_000  # every clone carries these files


def solve() -> dict[str, bytes]:
    files = {"guide/" + name: data for name, data in guide.files().items()}
    pytorch = f"PyTorch {torch.__version__}"
    for problems, source in [
        (by_pytorch.problems(), pytorch),
        (by_pytorch_conv.problems(), pytorch),
        (by_pytorch_formulas.problems(), pytorch),
        (by_pytorch_rows.problems(), pytorch),
        (by_onnxruntime.problems(), f"ONNX Runtime {onnxruntime.__version__}"),
        (by_keras.problems(), f"Keras {keras.__version__}"),
    ]:
        for problem in problems:
            if "cases/" + problem.path in files:
                raise SystemExit(f"Two problems are named {problem.path}.")
            files["cases/" + problem.path] = problem.to_bytes(source)
    return files | {"cases/" + name: data for name, data in by_pytorch_networks.files(pytorch)}


def replace_folder(folder: Path, files: dict[str, bytes]) -> None:
    """If anything fails, the old folder stays whole."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        for name, data in files.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(data)
        try:
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)


def main() -> None:
    differences.check()
    files = solve()
    size = sum(map(len, files.values()))
    if size > MOST_BYTES:
        raise SystemExit(f"The files would take {size} bytes, and the limit is {MOST_BYTES}.")
    replace_folder(SOLVED, files)
    print(f"The frameworks differ as the docs say. Wrote {len(files)} files, {size} bytes.")


if __name__ == "__main__":
    main()
