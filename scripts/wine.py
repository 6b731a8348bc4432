"""Runs eegprint under Wine, with Windows' own Python and wheels. Wine is not Windows, but it finds much.

python scripts/wine.py                                 the tests
python scripts/wine.py -m eegprint demo --headless     or any other arguments for Python

It needs Debian's wine, wine64 and binutils, and micromamba and uv. The first run takes a few minutes.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = ROOT / "pyproject.toml"
HOME = Path(os.environ.get("EEGPRINT_WINE", Path.home() / ".cache" / "eegprint-wine"))
PYTHON, VERSION = HOME / "python", "3.12"
LIBRARIES = PYTHON / "Lib" / "site-packages"
INSTALLED = HOME / "installed.toml"
"""A copy of pyproject.toml as it was at the last installation."""
OLDER_QT = "pyside6-essentials==6.8.*"
"""Later ones need a DLL of Windows that Wine 8 lacks."""
OLDER_NUMPY = "numpy<2.5"
"""OpenBLAS 0.3.34 crashes on AMD's Zen 4 and 5 wherever OPENBLAS_CORETYPE asks for Haswell."""
LEFT_OUT = (
    "not (test_bids_is_valid or cluster_gives_the_same or test_a_job_that_fails or test_an_address_where)"
)
"""Under Wine 8 the BIDS validator's Deno crashes, and Dask never finishes."""
ENVIRONMENT = os.environ | {
    "WINEPREFIX": str(HOME / "prefix"),
    "WINEDEBUG": "-all",
    # NumPy needs functions that Wine's ucrtbase lacks, and a crash must not wait in the debugger.
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winedbg.exe=",
    "WINEPATH": ";".join(f"Z:{folder}" for folder in (PYTHON, PYTHON / "Library" / "bin")),
    "PYTHONPATH": f"Z:{ROOT}",
    "LSLAPICFG": f"Z:{ROOT / 'eegprint' / 'core' / 'lsl_local.cfg'}",
    "NUMBA_CACHE_DIR": f"Z:{HOME / 'numba'}",
}


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, env=ENVIRONMENT | {"PYTHONPATH": ""})


def install_python() -> None:
    run(
        "micromamba", "create", "-qy", "-p", PYTHON, "--platform=win-64", "-cconda-forge", f"python={VERSION}"
    )
    run("winecfg", "-v", "win10")


def install_libraries() -> None:
    run(
        *("uv", "pip", "install", "--quiet", "--link-mode=copy", "--python", sys.executable),
        *("--target", LIBRARIES, "--python-version", VERSION, "--python-platform=x86_64-pc-windows-msvc"),
        *("--requirements", PROJECT, "--extra=test", OLDER_QT, OLDER_NUMPY),
    )
    fill_gaps()
    shutil.copy(PROJECT, INSTALLED)


def fill_gaps() -> None:
    """Four more things that Windows has and Wine 8 has not."""
    (PYTHON / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)  # Python then asks the registry
    exports = HOME / "bcryptprimitives.def"
    exports.write_text("LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    run("ld", "-m", "i386pep", "--shared", "-e", "0", "-o", PYTHON / "bcryptprimitives.dll", exports)
    (LIBRARIES / "wine.pth").write_text("import _winapi; del _winapi.CopyFile2\n")  # shutil then does without
    ports = LIBRARIES / "serial" / "tools" / "list_ports_windows.py"
    ports.write_text("def comports(include_links=False):\n    return []\n")


def python(arguments: list[str], folder: Path) -> int:
    """Under Wine, Python cannot start with files as its standard streams, so it gets pipes."""
    with (
        subprocess.Popen("cat", stdin=subprocess.PIPE) as out,
        subprocess.Popen("cat", stdin=subprocess.PIPE, stdout=sys.stderr) as errors,
    ):
        command = ["wine", str(PYTHON / "python.exe"), *arguments]
        return subprocess.run(
            command, input=b"", stdout=out.stdin, stderr=errors.stdin, env=ENVIRONMENT, cwd=folder
        ).returncode


def main(arguments: list[str]) -> int:
    if missing := [tool for tool in ("wine", "ld", "micromamba", "uv") if not shutil.which(tool)]:
        sys.exit(f"Install {', '.join(missing)} first.")
    if not (PYTHON / "python.exe").exists():
        install_python()
    if not INSTALLED.exists() or INSTALLED.read_bytes() != PROJECT.read_bytes():
        install_libraries()
    return (
        python(arguments, Path.cwd()) if arguments else python(["-m", "pytest", "-q", "-k", LEFT_OUT], ROOT)
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
