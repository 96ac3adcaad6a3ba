"""The installed files, their types, and the manual."""

import importlib.metadata
import inspect
import pydoc
import re
import shutil
import subprocess
import sys
from pathlib import Path

import onnx_files
import pytest
import turnpike
from helpers import CLIPPER, ROOT

MANUAL = "\n".join(
    re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.S | re.M)
)
NOT_FOR_STUBTEST = r"""
# It misreads type aliases outside stubs. These modules' classes are checked by their public names.
turnpike\._(?!native)\w+\..*
# pybind11's own mark.
turnpike\._native\.\w+\.__pybind11_module_local_\w+
"""


def run(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_version_is_that_of_meson_build():
    version = re.search(r"  version: '(.*)'", (ROOT / "meson.build").read_text())[1]
    assert turnpike.__version__ == importlib.metadata.version("turnpike") == version


def test_the_wheel_holds_the_package_and_no_more():
    files = importlib.metadata.files("turnpike")
    installed = {str(f) for f in files if ".dist-info" not in str(f) and f.suffix != ".pyc"}
    sources = [path for path in (ROOT / "python/turnpike").iterdir() if path.is_file()]
    extension = Path(turnpike._native.__file__)
    assert installed == {"turnpike/" + path.name for path in [*sources, extension]}
    assert {"turnpike/py.typed", "turnpike/_native.pyi"} < installed
    assert "LICENSE" in {file.name for file in files}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads ELF symbols")
def test_the_extension_exports_one_symbol():
    symbols = run("nm", "-D", "--defined-only", "--format=just-symbols", turnpike._native.__file__)
    assert symbols.split() == ["PyInit__native"]


def test_every_public_name_has_help():
    assert [name for name in dir(turnpike) if name[0] != "_"] == turnpike.__all__
    for name in turnpike.__all__:
        kind = getattr(turnpike, name)
        page = pydoc.plain(pydoc.render_doc(kind))
        assert kind.__doc__.splitlines()[0] in page
        for member, value in inspect.getmembers(kind):
            if member[0] != "_" and (inspect.isfunction(value) or isinstance(value, property)):
                assert value.__doc__.splitlines()[0] in page
        if name != "Error":
            for parameter in inspect.signature(kind).parameters:
                assert re.search(rf"\b{parameter}\b[\w, ]*:", kind.__doc__), (name, parameter)


def test_the_manual_runs(tmp_path):
    shutil.copy(CLIPPER, tmp_path)
    (tmp_path / "gains.onnx").write_bytes(onnx_files.gains())
    printed = run(sys.executable, "-W", "error", "-c", MANUAL, cwd=tmp_path)
    assert printed.splitlines() == re.findall(r"^ *print\(.*\)  # (.*)$", MANUAL, re.M)


def test_types(tmp_path):
    """The package and the manual pass mypy, and the stubs match the modules."""
    pytest.importorskip("mypy")
    (tmp_path / "manual.py").write_text(MANUAL)
    # mypy reports nothing about an installed package, so it gets a copy.
    shutil.copytree(Path(turnpike.__file__).parent, tmp_path / "turnpike")
    mypy = [sys.executable, "-m", "mypy", "--strict"]
    assert "Success" in run(*mypy, "turnpike", "manual.py", cwd=tmp_path)
    (tmp_path / "allowed").write_text(NOT_FOR_STUBTEST)
    stubtest = [sys.executable, "-m", "mypy.stubtest", "--allowlist", "allowed"]
    assert "Success" in run(*stubtest, "turnpike", cwd=tmp_path)


def test_the_extension_does_not_use_numpys_c_api():
    """If it did, a build with pybind11 before 2.12 would misread arrays under NumPy 2."""
    assert b"_ARRAY_API" not in Path(turnpike._native.__file__).read_bytes()
