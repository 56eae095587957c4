"""What scripts/report runs after its build: checks and measures a device, and writes one file with no personal data."""

import argparse
import getpass
import importlib.util
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

TITLE = "Tilewright report"
_SELFTEST_SECONDS, _CALIBRATE_SECONDS, _QUERY_SECONDS, _GRACE_SECONDS = 400, 70, 10, 10
_RACES = (("gemm", "bf16", 4), ("tccg", "f32", 6), ("thin", "f32", 3), ("transpose", "f16", 9))  # and every Nth case
_RACE_SECONDS = 40
_BUILD_LOG_LINES = 80


class Section(NamedTuple):
    title: str
    text: str
    passed: bool = True


def anonymous(text: str, names: Sequence[str]) -> str:
    """Leaves only a path's last part, and none of these names. Longer names go first, since one may hold another."""
    for name in sorted(filter(None, names), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "/" if "/" in name else "...", text)
    return re.sub(r"(?<![\w.])(-[A-Za-z])?/+(?:[^\s/]+/+)*", r"\1.../", text)


def _run(title: str, command: Sequence[str | Path], seconds: float, environment: Mapping[str, str]) -> Section:
    print(f"==> {title}", flush=True)
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        try:
            status = subprocess.run(command, stdout=output, stderr=output, env=environment, timeout=seconds).returncode
            verdict = f"Exit status {status}." if status else ""
        except subprocess.TimeoutExpired:
            verdict = f"Stopped after {seconds} s."
        output.seek(0)
        return Section(title, output.read() + verdict, not verdict)


def _build(folder: Path) -> Section:
    log = (folder / "build.log").read_text(errors="replace") if (folder / "build.log").exists() else ""
    lines = [line for line in log.splitlines() if not line.startswith("[")][-_BUILD_LOG_LINES:]
    for memo in folder.glob("*/tilewright-compilers.json"):
        lines += sorted({answer for key, answer in json.loads(memo.read_text()).items() if " --version " in key})
    return Section("Build", "\n".join(lines), (folder / "tilewright").exists())


def _sections(folder: Path, device: str | None, scratch: Path) -> Iterator[Section]:
    yield (built := _build(folder))
    if not built.passed:
        return
    command = folder / "tilewright"
    environment = os.environ | {"TW_CACHE_DIR": str(scratch), "TW_LIBRARY": str(folder / "libtilewright.so")}
    environment.pop("TW_LOG", None)
    yield _run("Devices", [command, "devices"], _QUERY_SECONDS, environment)
    listed = _run("Choosing one", [command, "devices", "--json"], _QUERY_SECONDS, environment)
    usable = re.findall(r'"id": "((?:hip|cuda):\d+)"[^}]*"usable": true', listed.text)  # a runtime may print too
    if not (device := device or next(iter(usable), None)):
        yield Section("No GPU", "None can be used, so nothing was checked.", passed=False)
        return
    yield _run("Selftest", [command, "selftest", "--quick", "--device", device], _SELFTEST_SECONDS, environment)
    yield _run("Calibration", [command, "calibrate", "--device", device], _CALIBRATE_SECONDS, environment)
    if not importlib.util.find_spec("torch"):
        yield Section("Races", "PyTorch is not installed, so there were none.")
        return
    for workload, dtype, every in _RACES:
        race = f"-m bench run {workload} --dtype {dtype} --every {every} --peers torch.eager --budget 0.2 --rounds 3"
        where = "--deadline", str(_RACE_SECONDS), "--device", device, "--results", scratch / "results.jsonl"
        seconds = _RACE_SECONDS + _GRACE_SECONDS
        yield _run(f"Racing PyTorch on {workload}", [sys.executable, *race.split(), *where], seconds, environment)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/report", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--device", help="hip:N, cuda:N or cpu (default: the first usable GPU)")
    parser.add_argument("-o", dest="file", type=Path, default=Path("tilewright-report.txt"), metavar="FILE")
    options = parser.parse_args()
    file, passed = options.file, True
    private = getpass.getuser(), platform.node(), platform.node().partition(".")[0]
    folders = (str(folder) for folder in (Path.home(), Path.cwd(), options.build, Path(__file__).parents[1]))
    names = [*private, *(folder for folder in folders if folder != "/")]
    try:
        if file.is_file() and file.stat().st_size and not file.read_bytes().startswith(TITLE.encode()):
            parser.exit(2, f"scripts/report: {file} exists and is not a report; name another file with -o\n")
        with file.open("w", encoding="utf-8") as report, tempfile.TemporaryDirectory() as scratch:
            print(f"{TITLE}, on {platform.system()} {platform.machine()}", file=report)
            for title, text, ok in _sections(options.build, options.device, Path(scratch)):
                print(f"\n== {title}{'' if ok else ': FAILED'}\n{anonymous(text, names)}", file=report, flush=True)
                passed &= ok
    except OSError as error:
        parser.exit(2, f"scripts/report: {error}\n")
    print(f"{'Every step passed' if passed else 'A step failed'}. Please read {file}, and send it to us.")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
