"""Writes a page's C++ blocks, or only the first, as one file. Usage: PAGE OUTPUT first|all"""

import re
import sys
from pathlib import Path

page, output, which = sys.argv[1:]
blocks = re.findall(r"^```cpp\n(.*?)^```", Path(page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
assert blocks, f"{page} has no C++"
Path(output).write_text("\n".join(blocks[:1] if which == "first" else blocks), "utf-8")
