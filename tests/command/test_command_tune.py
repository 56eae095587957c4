import shutil
import signal
import subprocess

import pytest

CPU = ("--device", "cpu")


def statuses(rows):
    return [row["status"] for row in rows]


def lengths(rows):
    return [int(row["problem"].split()[2].removeprefix("m=")) for row in rows]


def test_finished_problems_are_skipped(tilewright, workload):
    first = tilewright.json("tune", workload, *CPU)
    again = tilewright.json("tune", workload, *CPU)
    assert (statuses(first), statuses(again)) == (["tuned"] * 6, ["cached"] * 6)
    assert [row["name"] for row in first] == [row["name"] for row in again]


def test_an_interrupted_run_resumes(tilewright, tmp_path):
    path = tmp_path / "long.txt"
    path.write_text("".join(f"contraction mk,kn->mn m={i} n=16 k=16\n" for i in range(2, 42)))
    words = [tilewright.path, "tune", path, *CPU]
    with subprocess.Popen(words, env=tilewright.env, stderr=subprocess.PIPE, text=True) as running:
        next(line for line in running.stderr if " 0%" not in line and "problem 1 " not in line)
        running.send_signal(signal.SIGINT)
        assert "interrupted" in running.stderr.read()
    assert running.returncode == 130
    resumed = statuses(tilewright.json("tune", path, *CPU))
    assert (resumed[0], resumed[-1], resumed.count("untuned")) == ("cached", "tuned", 0)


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


@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="Open MPI is not installed")
def test_ranks_of_mpirun_fill_one_cache(tilewright, workload):
    launcher = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "3"]
    local = {"OMPI_MCA_plm_rsh_agent": "", "OMPI_MCA_oob_tcp_if_include": "lo"}
    words = [*launcher, tilewright.path, "tune", workload, *CPU]
    done = subprocess.run(words, env=tilewright.env | local, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    for rank in range(3):
        assert f"Shard {rank}/3: 2 tuned, 0 already in the cache" in done.stdout
    assert statuses(tilewright.json("tune", workload, *CPU)) == ["cached"] * 6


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
