"""CMake compiles the files that Meson does, with its flags, and adds none to the parent's.

Usage: compare_builds.py MESON_BUILD CMAKE_BUILD
"""

import json
import re
import shlex
import sys
from pathlib import Path

FROM_ROOT = r".*/((lib|hwy_kernels|jit_kernels)/.*)"
# Meson's own habits, which do not change the code.
IGNORED = ("-fdiagnostics", "-D_FILE_OFFSET_BITS", "-D_GLIBCXX_ASSERTIONS", "-DHWY_")


def units(build, target):
    """The flags of each of a target's units, by the sources in it."""
    found = {}
    for entry in json.loads(Path(build, "compile_commands.json").read_text()):
        flags = shlex.split(entry["command"])
        if not re.search(target, flags[flags.index("-o") + 1]):
            continue
        files = [Path(entry["directory"], entry["file"]).resolve()]
        if "unity" in files[0].name:
            names = re.findall(r'#include ?["<](.*)[">]', files[0].read_text())
            files = [Path(entry["directory"], name).resolve() for name in names]
        found[frozenset(re.sub(FROM_ROOT, r"\1", str(file)) for file in files)] = flags
    assert found, f"{build} has no {target}"
    return found


def last(flags, pattern):
    return [flag for flag in flags if re.fullmatch(pattern, flag)][-1]


meson = units(sys.argv[1], r"^lib/libturnpike")
cmake = units(sys.argv[2], r"/turnpike\.dir/")
assert meson.keys() == cmake.keys(), f"only one build has {meson.keys() ^ cmake.keys()}"
for sources, flags in cmake.items():
    wanted = {flag for flag in meson[sources] if flag.startswith(("-f", "-D", "-m", "-std"))}
    missing = [flag for flag in wanted - set(flags) if not flag.startswith(IGNORED)]
    assert not missing, f"CMake compiles {set(sources)} without {missing}"
    winners = [last(flags, kind) for kind in ["-O.*", "-f.*exceptions", "-f.*fast-math"]]
    assert winners == ["-O2", "-fexceptions", "-fno-fast-math"], f"{set(sources)} gets {winners}"

for flags in units(sys.argv[2], r"/consumer\.dir/").values():
    added = [flag for flag in flags if re.match(r"-DTURNPIKE|-ffp|-fexc|-w$|-O2|.*/headers/", flag)]
    assert not added, f"the parent got {added}"
