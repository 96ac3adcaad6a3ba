"""A debug parent keeps its own flags, and gets only the library, optimised."""

import json
import sys
from pathlib import Path

for entry in json.loads(Path(sys.argv[1]).read_text()):
    flags = entry["command"].split()
    level = [flag for flag in flags if flag.startswith("-O")][-1]
    if "subprojects/turnpike/" in entry["file"]:
        assert "libturnpike" in entry["output"], f"{entry['file']} is no part of the library"
        assert level == "-O2", f"{entry['file']} is built with {level}"
    elif "subprojects/" not in entry["file"]:
        added = [flag for flag in flags if flag.startswith(("-DTURNPIKE", "-ffp", "-fexceptions"))]
        assert level == "-O0" and not added, f"the parent got {level} {added}"
