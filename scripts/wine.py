"""Runs eegprint under Wine, with Windows' own Python and wheels. Wine is not Windows, but it finds much.

python scripts/wine.py                          the tests that need no sound device or serial port
python scripts/wine.py -m eegprint demo --headless     or any other arguments for Python

It needs Debian's wine, wine64 and binutils, and micromamba. The first run takes a few minutes.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = Path(os.environ.get("EEGPRINT_WINE", Path.home() / ".cache" / "eegprint-wine"))
PYTHON, VERSION = HOME / "python", "3.12"
TEST_TOOLS = ["pytest", "pytest-qt", "pytest-timeout", "edfio", "eeglabio"]
OLDER_QT = "pyside6-essentials==6.8.*"
"""Later ones need a DLL of Windows that Wine 8 lacks."""
ENVIRONMENT = os.environ | {
    "WINEPREFIX": str(HOME / "prefix"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",  # NumPy needs functions that Wine's ucrtbase lacks
    "WINEPATH": ";".join(f"Z:{folder}" for folder in (PYTHON, PYTHON / "Library" / "bin")),
    "PYTHONPATH": f"Z:{ROOT}",
    "LSLAPICFG": f"Z:{ROOT / 'eegprint' / 'core' / 'lsl_local.cfg'}",
    "NUMBA_CACHE_DIR": f"Z:{HOME / 'numba'}",
}


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, env=ENVIRONMENT | {"PYTHONPATH": ""})


def install() -> None:
    run(
        "micromamba",
        "create",
        "-qy",
        "-p",
        PYTHON,
        "--platform=win-64",
        "-c",
        "conda-forge",
        f"python={VERSION}",
    )
    run(sys.executable, "-m", "venv", HOME / "tools")
    run(HOME / "tools" / "bin" / "pip", "install", "--quiet", "uv")
    libraries = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    run(
        *(HOME / "tools" / "bin" / "uv", "pip", "install", "--quiet", "--python", sys.executable),
        *("--target", PYTHON / "Lib" / "site-packages", "--python-version", VERSION),
        *("--python-platform", "x86_64-pc-windows-msvc", *libraries, *TEST_TOOLS, OLDER_QT),
    )
    run("winecfg", "-v", "win10")
    fill_gaps()


def fill_gaps() -> None:
    """Three more things that Windows has and Wine 8 has not."""
    (PYTHON / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)  # Python then asks the registry
    exports = HOME / "bcryptprimitives.def"
    exports.write_text("LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    run("ld", "-m", "i386pep", "--shared", "-e", "0", "-o", PYTHON / "bcryptprimitives.dll", exports)
    ports = PYTHON / "Lib" / "site-packages" / "serial" / "tools" / "list_ports_windows.py"
    ports.write_text("def comports(include_links=False):\n    return []\n")


def main(arguments: list[str]) -> int:
    if missing := [tool for tool in ("wine", "ld", "micromamba") if not shutil.which(tool)]:
        sys.exit(f"Install {', '.join(missing)} first.")
    if not (PYTHON / "bcryptprimitives.dll").exists():
        install()
    command = ["wine", str(PYTHON / "python.exe"), *(arguments or ["-m", "pytest", "-q"])]
    return subprocess.run(command, env=ENVIRONMENT, cwd=Path.cwd() if arguments else ROOT).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
