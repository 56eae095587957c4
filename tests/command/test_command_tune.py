import os
import pty
import re
import shutil
import signal
import subprocess
import sys

import pytest

CPU = ("--device", "cpu")


def statuses(rows):
    return [row["status"] for row in rows]


def lengths(rows):
    return [int(row["problem"].split()[2].removeprefix("m=")) for row in rows]


def test_finished_problems_are_skipped(tilewright, workload):
    first = tilewright.tune(workload, *CPU)
    again = tilewright.json("tune", workload, *CPU)
    assert (statuses(first), statuses(again)) == (["tuned"] * 6, ["cached"] * 6)
    assert [row["name"] for row in first] == [row["name"] for row in again]


def test_again_times_finished_problems_anew(tilewright, workload):
    tilewright.tune(workload, *CPU)
    before = tilewright.json("cache")
    assert "cached" not in statuses(tilewright.json("tune", workload, *CPU, "--again"))
    assert tilewright.json("cache") != before


def test_timing_with_fewer_threads_than_asked_is_not_final(tilewright, workload):
    rows = tilewright.json("tune", workload, *CPU, "--threads", "2", OMP_THREAD_LIMIT="1")
    assert statuses(rows) == ["disturbed"] * 6


@pytest.mark.skipif(not os.path.exists("/proc/thread-self/schedstat"), reason="the kernel has no scheduler statistics")
def test_timing_on_a_shared_core_is_noticed_and_not_final(tilewright):
    problem, cores = "contraction mk,kn->mn m=768 n=768 k=768 dtype=f64", os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as load:
            try:
                done = tilewright("tune", problem, *CPU, "--budget", "1")
            finally:
                load.kill()
    finally:
        os.sched_setaffinity(0, cores)
    assert done.stdout.startswith("disturbed") and "other work disturbed the timing of 1 of" in done.stderr
    assert "finished" not in tilewright("cache", "export", "/dev/stdout").stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_resumes(tilewright, tmp_path, stop):
    path = tmp_path / "long.txt"
    path.write_text("".join(f"contraction mk,kn->mn m={i} n=16 k=16\n" for i in range(2, 42)))
    words = [tilewright.path, "tune", path, *CPU, "--exact"]
    with subprocess.Popen(words, env=tilewright.env, stderr=subprocess.PIPE, text=True) as running:
        next(line for line in running.stderr if " 0%" not in line and "problem 1 " not in line)
        running.send_signal(stop)
        assert "interrupted" in running.stderr.read()
    assert running.returncode == 128 + stop
    resumed = statuses(tilewright.tune(path, *CPU, "--exact"))
    assert ("cached" in resumed, resumed[-1], resumed.count("untuned")) == (True, "tuned", 0)


@pytest.mark.parametrize(
    ("words", "env", "expected"),
    [
        (["--shard", "1/4"], {}, [16, 48]),
        ([], {"SLURM_PROCID": "2", "SLURM_STEP_NUM_TASKS": "3"}, [24, 48]),
        ([], {"SLURM_PROCID": "0", "SLURM_NTASKS": "3"}, [8, 16, 24, 32, 40, 48]),
        ([], {"PMI_RANK": "0", "PMI_SIZE": "5", "SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}, [8, 48]),
    ],
)
def test_a_shard_takes_its_own_lines(tilewright, workload, words, env, expected):
    assert lengths(tilewright.json("tune", workload, *CPU, *words, **env)) == expected


def test_a_rank_says_what_it_leaves_and_a_launchers_shell_does_it_all(tilewright, workload):
    rank = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "3"}
    assert "leaves 4 of the 6 problems to the other ranks" in tilewright("tune", workload, *CPU, **rank).stderr
    keyboard, terminal = pty.openpty()
    words = [tilewright.path, "tune", workload, *CPU]
    typed = subprocess.run(words, env=tilewright.env | rank, stdin=terminal, capture_output=True, text=True, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert typed.stdout.count("mk,kn->mn") == 6


PROGRAM = """
import numpy as np, tilewright as tw
a = np.ones((8, 8), "f")
for options in ({"threads": 3}, {"alignment": 4, "workspace_limit": 0}):
    tw.Plan("contraction mk,kn->mn m=8 n=8 k=8", "cpu", **options).run(a, a)
    print(tw.rank("contraction mk,kn->mn m=8 n=8 k=8", "cpu", **options)[0].measured_seconds is not None)
"""


def run_program(tilewright, start="", **env):
    env = tilewright.env | {"TW_LIBRARY": os.environ["TW_LIBRARY"], "PYTHONPATH": os.pathsep.join(sys.path)} | env
    command = [sys.executable, "-c", start + PROGRAM]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


def test_a_program_with_its_own_options_is_recorded_tuned_and_shipped(tilewright, tmp_path):
    log, shipped = tmp_path / "log.txt", str(tmp_path / "shipped")
    log.write_text("# no newline ends this")
    for _ in range(2):
        assert run_program(tilewright, TW_LOG=str(log)) == "False\nFalse\n"
    options = re.findall(r"(?m)^contraction .* # tune with (.*)", log.read_text())
    assert options == ["--threads 3", "--threads 1 --workspace 0 --alignment 4"]
    log.write_text(log.read_text().replace(" ", "\N{NO-BREAK SPACE}"), "utf-8")  # as copied from a web page
    tilewright("tune", log, OMP_NUM_THREADS="2")
    tilewright("cache", "export", tmp_path / "tuned.txt")
    tilewright("cache", "merge", tmp_path / "tuned.txt", TW_CACHE_DIR=shipped)
    assert run_program(tilewright, TW_CACHE_DIR=shipped, TW_TUNE="frozen") == "True\nTrue\n"


@pytest.mark.parametrize(("prefix", "folder"), [("", "."), ("~/", "home")])
def test_the_log_and_the_cache_stay_where_they_were_named(tilewright, tmp_path, monkeypatch, prefix, folder):
    (home := tmp_path / "home").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    start = "import os, tilewright; tilewright.devices(); os.chdir('elsewhere')"
    run_program(tilewright, start, HOME=str(home), TW_LOG=f"{prefix}log", TW_CACHE_DIR=f"{prefix}kept", TW_TUNE="on")
    assert "contraction" in (tmp_path / folder / "log").read_text()
    assert (tmp_path / folder / "kept/v1").is_dir() and not list(elsewhere.iterdir())


@pytest.mark.parametrize("content", [b"# mine\nimport os\n", b"\0\0\n", "transpose a->a a=2\n".encode("utf-16")])
def test_the_log_leaves_other_files_alone(tilewright, tmp_path, content):
    (path := tmp_path / "precious").write_bytes(content)
    run_program(tilewright, TW_LOG=str(path))
    assert path.read_bytes() == content


@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="Open MPI is not installed")
def test_ranks_of_mpirun_fill_one_cache(tilewright, workload):
    launcher = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "3"]
    local = {"OMPI_MCA_plm_rsh_agent": "", "OMPI_MCA_oob_tcp_if_include": "lo"}
    words = [*launcher, tilewright.path, "tune", workload, *CPU]
    done = subprocess.run(words, env=tilewright.env | local, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert sorted(re.findall(r"Shard (\d)/3: \d tuned, 0 already in the cache", done.stdout)) == ["0", "1", "2"]
    assert len({entry["problem"] for entry in tilewright.json("cache")}) == 6


def test_a_cache_that_cannot_be_written_is_reported(tilewright, workload):
    done = tilewright("tune", workload, *CPU, status=1, TW_CACHE_DIR="/dev/null/cache")
    assert done.stderr.count("the result was not saved: cannot make the folder /dev/null/cache") == 1


def test_records_are_exported_cleared_and_merged(tilewright, workload, tmp_path):
    tilewright("tune", workload, *CPU)
    entries = tilewright.json("cache")
    exported = tmp_path / "records.txt"
    assert tilewright.json("cache", "export", exported) == {"records": 6}
    assert tilewright("cache", "clear").stdout == "6 records removed\n"
    assert tilewright.json("cache", "show") == []

    exported.write_bytes(b"\xef\xbb\xbf" + exported.read_bytes().replace(b"\n", b" \r\n\r\n"))
    assert tilewright.json("cache", "merge", exported) == {"records": 6}
    assert tilewright.json("cache") == entries


def test_a_merge_takes_the_sound_records_and_names_the_rest(tilewright, workload, tmp_path):
    tilewright("tune", workload, *CPU)
    exported = tmp_path / "records.txt"
    tilewright("cache", "export", exported)
    exported.write_text(exported.read_text().replace("m=16 ", "m=17 "))
    done = tilewright("cache", "merge", exported, status=1, TW_CACHE_DIR=str(tmp_path / "other"))
    assert "5 merged and 1 skipped, because a tuning record is damaged" in done.stderr
