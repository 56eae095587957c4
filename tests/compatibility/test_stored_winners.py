"""cache-v1-winners.txt is an export by release 0.1.0, of AVX2 instances whose code has changed since."""

import json
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command.conftest import Command
from tests.support.records import signed

STORED = Path(__file__).parent / "cache-v1-winners.txt"
RECORDS = re.findall(r"(?s)tilewright-tuning .*?\nend \w+\n", STORED.read_text())

# Each problem with the line that 0.1.0 wrote for it. A key leaves out `compute` where it is the inputs' common type.
PROBLEMS = [
    ("contraction mk,kn->mn m=24 n=40 k=32", "contraction mk,kn->mn m=24 n=40 k=32 dtype=f32"),
    ("contraction mk,nk->mn m=30..48 n=16 k=64", "contraction mk,nk->mn m=48 n=16 k=64 dtype=f32"),
    ("transpose ab->ba a=40 b=72", "transpose ga->ag g=40 a=72 dtype=f32"),  # tuned with --nondeterministic
    (
        "contraction i,i-> i=300 dtype=f16 compute=f16 a.op=square e.dtype=f32",
        "contraction k,k-> k=300 dtype=f16 a.op=square e.dtype=f32",
    ),
    (
        "contraction i,i-> i=300 dtype=f16 compute=f32 a.op=square e.dtype=f32",
        "contraction k,k-> k=300 dtype=f16 compute=f32 a.op=square e.dtype=f32",
    ),
    (
        "contraction mk,kn->mn m=6 n=8 k=16 compute=f32 e.dtype=f64",
        "contraction mk,kn->mn m=6 n=8 k=16 dtype=f32 e.dtype=f64",
    ),
]

# The records are for AVX2, so this runs in a process that is held to that.
PICKS = """
import json, sys, tilewright as tw
plans = [tw.Plan(sys.argv[1], "cpu", threads=1, tuning=tuning) for tuning in ("auto", "frozen")]
seconds = tw.rank(sys.argv[1], "cpu", threads=1)[0].measured_seconds
print(json.dumps([seconds, *([plan.instance, plan.choice] for plan in plans)]))
"""


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path / "cache")


def test_the_records_list_export_and_merge_unchanged(command, tmp_path):
    assert command.json("cache", "merge", STORED) == {"records": 8}
    assert len(command.json("cache")) == STORED.read_text().count("\ntimed ")
    command("cache", "export", tmp_path / "again.txt")
    assert (tmp_path / "again.txt").read_text() == STORED.read_text()


@pytest.mark.parametrize(("problem", "line"), PROBLEMS)
def test_a_winner_is_found_by_name_and_then_timed_again(command, tmp_path, problem, line):
    (record,) = (record for record in RECORDS if f"\nproblem {line}\n" in record)
    nanoseconds, name, choice = re.search(r"\ntimed \w+ (\d+) \d+ (\S+) (.*)", record).groups()
    if platform.machine() != "x86_64" or not command.json("list", name):
        pytest.skip("this build has no AVX2 instances")
    command.env["TW_CPU_ARCH"] = "avx2"
    if (cpu := command.json("devices")[0])["arch"] != "avx2":
        pytest.skip("this CPU has no AVX2")
    here = re.sub(r"\ndevice .*", f"\ndevice {cpu['model']}; {cpu['arch']}; 1 units", record)
    (tmp_path / "here.txt").write_text(signed(here))
    command("cache", "merge", tmp_path / "here.txt")

    environment = os.environ | command.env | {"PYTHONPATH": str(STORED.parents[2] / "python")}
    seconds, *picks = json.loads(subprocess.check_output([sys.executable, "-c", PICKS, problem], env=environment))
    assert seconds == pytest.approx(1e-9 * int(nanoseconds))
    assert picks == [[name, choice]] * 2
    (row,) = command.tune(problem, "--device", "cpu")
    listed = next(e for e in command.json("cache") if (e["problem"], e["options"]) == (line, "alignment=16"))
    assert (row["status"], row["name"], row["seconds"]) == ("tuned", listed["instance"], listed["seconds"])
