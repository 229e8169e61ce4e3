"""Run the benchmarks, and write their tables into docs/speed.md. Name some to run only those."""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "speed.md"
# The page has a script's output between two comments, the first of which names the script.
BLOCK = re.compile(r"<!-- (\w+)\.py -->\n.*?<!-- end -->", re.DOTALL)


def rewrite(name: str) -> None:
    print(f"Running {name}.py", flush=True)
    printed = subprocess.check_output([sys.executable, HERE / f"{name}.py"], text=True)
    block = f"<!-- {name}.py -->\n\n{printed.strip()}\n\n<!-- end -->"
    page = BLOCK.sub(lambda old: block if old[1] == name else old[0], PAGE.read_text("utf-8"))
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    names = BLOCK.findall(PAGE.read_text("utf-8"))
    if unknown := set(sys.argv[1:]) - set(names):
        sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from {', '.join(names)}.")
    for name in sys.argv[1:] or names:
        rewrite(name)
