"""Holds the include rules of docs/architecture.md. Usage: layers_test.py ROOT"""

import re
import sys
from pathlib import Path

ROOT = Path(sys.argv[1])
STANDARD = r"<\w+>"
PUBLIC = r'["<]turnpike/\w+\.h[">]'
SYSTEM = r"<(sys/\w+|windows|unistd|process)\.h>"
ALLOWED = {
    "lib/include": [PUBLIC, r"<(stddef|stdint|omp)\.h>", r'"Turnpike needs C\+\+20.*'],
    "lib/contract": [r'"contract/.*', r'"turnpike/types\.h"', r"<(stdint|cpuid|intrin)\.h>"],
    "lib/runtime": [PUBLIC, SYSTEM, r'"(contract|runtime)/.*', r'"(hwy|jit)_kernels/kernels\.h"'],
    "lib/ops": [PUBLIC, r'"(contract|runtime|ops)/.*'],
    "lib/graph": [PUBLIC, r'"(contract|runtime|ops|graph)/.*'],
    "lib/formats": [
        PUBLIC,
        r'"formats/.*',
        r'"graph/(builder|audio_model)\.h"',
        r'"graph/tensors/(builder|names|network)\.h"',
        r'"runtime/(budget|errors)\.h"',
        r"<nlohmann/json\.hpp>",
        r"<protozero/pbf_reader\.hpp>",
    ],
    "lib/c_api": [PUBLIC, r'"c_api/.*', r'"runtime/errors\.h"'],
    "hwy_kernels": [PUBLIC, r'"(contract|hwy_kernels)/.*', r"<hwy/.*"],
    "jit_kernels": [PUBLIC, SYSTEM, r'"(contract|jit_kernels)/.*', r"<xbyak/.*"],
    "tests/reference": [PUBLIC, r'"reference/.*'],
    "examples": [PUBLIC, r'"(\.\./)?\w+\.h"', r"<(sndfile\.h|stdio\.h|nlohmann/json\.hpp|lv2/.*)>"],
    "tools": [PUBLIC, SYSTEM, r'"\w+\.h"', r"<((sndfile|soxr)\.h|(CLI|nlohmann)/\w+\.hpp)>"],
    "python": [PUBLIC, r'"\w+\.h"', r"<pybind11/.*"],
    "bench": [
        PUBLIC,
        r'"(bench|support|examples)/.*',
        r'"networks/onnx_writer\.h"',
        r"<(?!hwy|xbyak).*>",
    ],
}
# What may not be written in a folder at all, outside files whose names start with "emitter".
FORBIDDEN = {
    "hwy_kernels": r"\b_mm\d*_|\bv\w+q_f32\b|SetSupportedTargets|DisableTargets|DYNAMIC_DISPATCH",
    "jit_kernels": r"\b[xyz]mm\d|\be_?\.(v[a-z0-9]+ps|[a-z]+ps|r[a-d]x|r[sd]i|r[sb]p|r\d+)\b",
    "lib": r"#\s*if.*(JIT|MODELS)",
}
# What only some compilers take. The library has it in two files alone.
EXTENSION = (
    r"__attribute__|__builtin_|__declspec|__int128|\[\[.*(gnu|msvc|clang)::|\b(__)?asm(__)?\b"
    r"|__GNUC__|__clang__|_MSC_VER|#pragma (GCC|clang)"
)


def sources(folder):
    found = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cc", ".c")]
    assert found, f"{folder} has no sources"
    return found


faults = []
for folder, patterns in ALLOWED.items():
    for path in sources(folder):
        for name in re.findall(r'^#include (["<].*?[">])', path.read_text(), re.MULTILINE):
            if not any(re.fullmatch(pattern, name) for pattern in [STANDARD, *patterns]):
                faults.append(f"{path.relative_to(ROOT)} includes {name}")
for folder, pattern in FORBIDDEN.items():
    for path in sources(folder):
        if not path.name.startswith("emitter") and (found := re.search(pattern, path.read_text())):
            faults.append(f"{path.relative_to(ROOT)} uses {found.group()}")
for path in sources("lib") + sources("hwy_kernels") + sources("jit_kernels"):
    found = re.search(EXTENSION, path.read_text())
    if found and path.name not in ("portability.h", "export.h"):
        faults.append(f"{path.relative_to(ROOT)} uses {found.group()}: see contract/portability.h")
sys.exit("\n".join(faults) or 0)
