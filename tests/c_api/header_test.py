"""The C header only grows, and its enumerators are tied to C++. Usage: header_test.py ROOT"""

import re
import sys
from pathlib import Path

ROOT = Path(sys.argv[1])


def code(path: Path) -> str:
    return " ".join(re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(), flags=re.DOTALL).split())


def structs(header: str) -> dict[str, str]:
    return dict(re.findall(r"typedef struct (\w+) {(.*?)}", header))


def enums(header: str) -> dict[str, list[str]]:
    lists = [body.replace(",", " ").split() for body in re.findall(r"enum {(.*?)}", header)]
    return {names[0]: names for names in lists}


def functions(header: str) -> set[str]:
    return {text.replace("( ", "(") for text in re.findall(r"TURNPIKE_API (.*?);", header)}


old = code(ROOT / "tests/c_api/turnpike_c_0_1_0.h")
new = code(ROOT / "lib/include/turnpike/turnpike_c.h")
assert structs(old) and enums(old) and functions(old)
faults = [f"{text} has changed" for text in functions(old) - functions(new)]

first_sizes = code(ROOT / "lib/c_api/first_sizes.h")
for name, fields in structs(old).items():
    now = structs(new).get(name, "")
    grows = "struct_size" in fields
    if not (now.startswith(fields) if grows else now == fields):
        faults.append(f"the fields of {name} have changed")
    if grows and f"({name}, {fields.split()[-1].rstrip(';')})" not in first_sizes:
        faults.append(f"the first size of {name} has changed")
for first, names in enums(old).items():
    if enums(new).get(first, [])[: len(names)] != names:
        faults.append(f"the enumeration of {first} has changed")

twins = [name for names in enums(new).values() for name in names]
for path in (ROOT / "lib/include/turnpike").glob("*.h"):
    for enum, body in re.findall(r"enum class (\w+) {(.*?)}", code(path)):
        twins += [f"{enum}::{name}" for name in body.replace(",", " ").split()]
tied = re.findall(r"[\w:]+", code(ROOT / "lib/c_api/enums.cc"))
faults += [f"lib/c_api/enums.cc lacks {name}" for name in twins if name not in tied]
sys.exit("\n".join(faults) or 0)
