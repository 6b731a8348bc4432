"""Installs the last commit as users do, outside the checkout, and runs the demo and `analyze` there.

python scripts/release.py

It tries a wheel, built from the source archive, and a git URL, each in a fresh environment. It needs uv.
"""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
DEMO = ("demo", "--headless", "--stimuli=600", "--speed=10", "--seed=3", "--out=demo", "--json")


def run(folder: Path, *command: object) -> str:
    return subprocess.check_output(list(map(str, command)), cwd=folder, env=ENVIRONMENT, encoding="utf-8")


def build_wheel(folder: Path) -> Path:
    run(folder, "git", "clone", "--quiet", ROOT, "source")
    run(folder, "uv", "build", "--quiet", "--python", sys.executable, "--out-dir=.", "source")
    (wheel,) = folder.glob("*.whl")
    tracked = run(folder / "source", "git", "ls-files", "eegprint").splitlines()
    with zipfile.ZipFile(wheel) as archive:
        if missing := set(tracked) - set(archive.namelist()):
            sys.exit(f"The wheel lacks {', '.join(sorted(missing))}.")
    print(f"{wheel.name} holds all {len(tracked)} files of the package.", flush=True)
    return wheel


def try_out(requirement: object, folder: Path) -> None:
    run(folder.parent, "uv", "venv", "--quiet", "--python", sys.executable, folder)
    run(folder, "uv", "pip", "install", "--quiet", "--python", folder, requirement)
    eegprint = folder / ("Scripts" if os.name == "nt" else "bin") / "eegprint"
    live = json.loads(run(folder, eegprint, *DEMO))
    (recording,) = folder.glob("demo/*.xdf")
    later = json.loads(run(folder, eegprint, "analyze", recording, "--out=analysis", "--json"))
    if later["channels"] != live["channels"] or not (folder / "analysis" / "report.html").is_file():
        sys.exit(f"From {requirement}, `analyze` gave no report, or other findings than the demo.")
    print(f"From {requirement}, the demo and `analyze` agree.", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        try_out(build_wheel(Path(name)), Path(name, "wheel"))
        try_out(f"git+{ROOT.as_uri()}", Path(name, "git"))
