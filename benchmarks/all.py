"""Every benchmark, as the tables of docs/benchmarks.md: `python benchmarks/all.py [SCRIPT...]`."""

import os
import platform
import subprocess
import sys
import time
from pathlib import Path

import psutil

_HELPERS = ("all", "loopback", "measure", "screenshots")


def main() -> None:
    scripts = {
        path.stem: path for path in sorted(Path(__file__).parent.glob("*.py")) if path.stem not in _HELPERS
    }
    if set(sys.argv[1:]) - set(scripts):
        sys.exit(f"Choose from: {', '.join(scripts)}")
    memory = psutil.virtual_memory().total / 1e9
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GB"
    print(f"{machine}, Python {platform.python_version()}.")
    failed = []
    for name in sys.argv[1:] or scripts:
        print(f"\n## {name.capitalize()}\n\n`python benchmarks/{name}.py`\n", flush=True)
        began = time.perf_counter()
        if subprocess.run([sys.executable, scripts[name]]).returncode:
            failed.append(name)
        print(f"{name} took {time.perf_counter() - began:.0f} s", file=sys.stderr)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
