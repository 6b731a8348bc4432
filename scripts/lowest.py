"""Runs the tests with the oldest release of each library that pyproject.toml allows.

python scripts/lowest.py                  the tests that are not paced by a clock
python scripts/lowest.py tests/stream     or any other arguments for pytest

It needs uv. Run it with Python 3.11, since the oldest releases have no wheels for the newest Pythons.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main(arguments: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        python = Path(folder, "Scripts" if os.name == "nt" else "bin", "python")
        subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
        install = ["uv", "pip", "install", "--python", folder, "--resolution=lowest-direct"]
        subprocess.run([*install, "--editable", ".[test]"], cwd=ROOT, check=True)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "numba"))}
        tests = [python, "-m", "pytest", *(arguments or ["-q", "-m", "not realtime"])]
        return subprocess.run(tests, cwd=ROOT, env=environment).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
