"""Prints the C header as a later release might have it: each growable struct has one more field.

Usage: grow_header.py HEADER
"""

import re
import sys
from pathlib import Path

header, count = re.subn(
    r"(size_t struct_size;[^}]*)}", r"\1  int64_t appended;\n}", Path(sys.argv[1]).read_text()
)
assert count > 0, "the header has no growable struct"
print(header)
