"""The benchmark's command on the CPU, its checks, and its memory of peers."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from bench import cases, environment, race, report, results
from bench.arenas.arena import Setting
from bench.arenas.cpu import CpuArena
from bench.gemm import as_gemm
from bench.peers import copy, cublaslt_mapping, numpy_peers
from bench.tolerance import tolerance
from bench.trial import Trial
from bench.worker import Worker, WorkerLost

SETTING = Setting("cpu", "model", "arch", threads=1, cold=False)
WORKLOAD = """
contraction bhmk,bhkn->bmhn b=2 h=3 m=9 n=8 k=7  # permuted
contraction mk,nk->mn m=9 n=8 k=16 d0=n d1=mn epilogue=bilinear_add_gelu
transpose abc->cab a=5 b=6 c=7
elementwise bmn,bn->bmn b=3 m=4 n=5 op=divide
"""


def bench(*arguments):
    command = [sys.executable, "-m", "bench", *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=300)


def test_a_run_is_recorded_resumed_reported_and_plotted(tmp_path):
    workload, file = tmp_path / "mine$.txt", tmp_path / "results.jsonl"
    workload.write_text(WORKLOAD)
    run = ["run", workload, "--device", "cpu", "--peers", "numpy,openblas", "--rounds", 1, "--results", file]
    first = bench(*run, "--candidates")
    assert first.returncode == 0, first.stdout + first.stderr
    records = results.read([file])
    timed = [{name for name, result in record["peers"].items() if "seconds" in result} for record in records]
    assert timed == [{"numpy", "openblas"}, {"numpy"}, {"numpy", "copy"}, {"numpy", "copy"}]
    assert all(record["roofline_seconds"] > 0 and report.model_share(record) > 0 for record in records)

    assert bench(*run, "--resume").returncode == 0
    assert results.read([file]) == records
    assert "over the fastest peer" in bench("report", file, "--plot", tmp_path / "plot.svg").stdout
    assert "<svg" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    ("text", "spellings"),
    [
        ("contraction ab,ba->ab a=5 b=6", {"einsum", "multiply-sum", "loops", "ufunc", "matmul"}),
        ("contraction bch,bch->c b=4 c=5 h=6", {"einsum", "multiply-sum", "loops"}),
        ("contraction abc->cb a=4 b=5 c=6", {"sum", "loops"}),
        ("reduce abc->b a=4 b=5 c=6 op=max a.op=abs", {"sum"}),
    ],
)
def test_each_of_numpys_spellings_gives_the_result(text, spellings):
    case, arena = cases.make_case(text, "f64"), CpuArena(SETTING, 1 << 20)
    tensors = arena.tensors(case)
    variants = list(numpy_peers.plain(Trial(case, arena, [tensors], 0)))
    assert {variant.name for variant in variants} == spellings
    inputs = [tensors[name] for name in case.input_names]
    expected = abs(inputs[0]).max((0, 2)) if "max" in text else np.einsum(case.spec, *inputs)
    for variant in variants:
        arena.poison(tensors["e"])
        (lap := variant.make_lap()).sample()
        np.testing.assert_allclose(tensors["e"] if variant.writes_e else lap.result(), expected, atol=24 * 2**-50)


def test_a_peer_that_crashes_is_left_out_and_the_case_is_finished(tmp_path, monkeypatch):
    (tmp_path / "pytblis.py").write_text("import os; os._exit(3)")
    (workload := tmp_path / "w.txt").write_text("contraction mk,kn->mn m=4 n=5 k=6")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    run = bench("run", workload, "--device", "cpu", "--peers", "tblis,numpy", "--results", tmp_path / "r.jsonl")
    assert "tblis was left out of 1: crashed with exit code 3" in run.stdout
    assert report.ratio(results.read([tmp_path / "r.jsonl"])[0], "numpy") > 0


def test_a_line_that_names_its_type_is_raced_once_and_labelled_with_it(tmp_path):
    (workload := tmp_path / "w.txt").write_text("transpose ab->ba a=5 b=6 DTYPE=F64\ntranspose ab->ba a=7 b=6")
    file = tmp_path / "r.jsonl"
    bench("run", workload, "--device", "cpu", "--peers", "numpy", "--dtype", "f32,f16", "--results", file)
    labels = sorted((record["number"], record["dtype"]) for record in results.read([file]))
    assert labels == [(1, "f64"), (2, "f16"), (2, "f32")]


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), id="byte order mark and CRLF"),
        pytest.param(lambda text: text.replace("dtype", "DTYPE").encode(), id="capitals"),
        pytest.param(lambda text: text.encode("utf-16"), id="UTF-16"),
        pytest.param(lambda text: f"\ufeff{text}".encode("utf-16-be"), id="big-endian UTF-16"),
        pytest.param(lambda text: text.encode("cp1252"), id="Windows-1252"),
        pytest.param(lambda text: f"\ufeff# first\n\ufeff{text}".encode(), id="two files joined"),
        pytest.param(lambda text: f"# one\u2028two\x0cthree\n{text}\x1a".encode(), id="other separators"),
    ],
)
def test_a_workload_reads_the_same_however_it_was_saved(tmp_path, save):
    text = "# 5 µs\n\ncontraction mk,kn->mn m=4 n=5 k=6 dtype=i8 e.dtype=i8\n"
    (tmp_path / "clean.txt").write_bytes(text.encode())
    (tmp_path / "saved.txt").write_bytes(save(text))
    (clean,), (case,) = (cases.load(str(path), "f32") for path in sorted(tmp_path.iterdir()))
    assert str(case.problem) == str(clean.problem)
    assert (case.dtype, case.tensors["e"].dtype, case.lengths) == ("i8", "i8", {"m": 4, "n": 5, "k": 6})


def test_a_comment_names_no_type(tmp_path):
    (path := tmp_path / "w.txt").write_text("contraction mk,kn->mn m=4 n=5 k=6 # not e.dtype=i8")
    (case,) = cases.load(str(path), "i8")
    assert case.tensors["e"].dtype == "i32"


def test_bytes_that_are_not_text_are_reported_with_their_file_and_line(tmp_path):
    (path := tmp_path / "w.txt").write_bytes(b"# mine\ntranspose ab->ba a=5 b=\xb5\n")
    with pytest.raises(ValueError, match=r"w\.txt:2: "):
        list(cases.load(str(path), "f32"))


@pytest.mark.parametrize(
    ("name", "cause"), [("w.txt", "is also an input"), ("other.txt", "is not a file of benchmark")]
)
def test_results_are_never_appended_to_a_workload(tmp_path, name, cause):
    for file in ("w.txt", name):
        (tmp_path / file).write_text("transpose ab->ba a=5 b=6\n")
    run = bench("run", tmp_path / "w.txt", "--device", "cpu", "--peers", "none", "--results", tmp_path / name)
    assert (run.returncode, cause in run.stderr) == (2, True)
    assert (tmp_path / name).read_text() == "transpose ab->ba a=5 b=6\n"


def test_a_plot_never_replaces_its_results(tmp_path):
    (file := tmp_path / "r.svg").write_text("")
    run = bench("report", file, "--plot", file)
    assert (run.returncode, "is also an input" in run.stderr, file.read_text()) == (2, True, "")


def test_a_deadline_ends_the_run_cleanly(tmp_path):
    run = bench("run", "gemm-cpu", "--device", "cpu", "--deadline", 0.01, "--results", tmp_path / "r.jsonl")
    assert (run.returncode, "The deadline left 28 of 28 cases" in run.stdout) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing"], "nothing is neither a file nor a workload"),
        (["gemm", "--dtype", "f17"], "f17"),
        (["gemm", "--peers", "blis"], "there is no peer 'blis'"),
        (["gemm", "--peers", "cublaslt"], "cublaslt does not run on cpu"),
        (["gemm", "--cases", "99"], "no case is selected"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    result = bench("run", *arguments, "--device", "cpu")
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_the_instruction_set_that_is_asked_for_overrules_inherited_variables(monkeypatch):
    inherited = {"OPENBLAS_CORETYPE": "Haswell", "XLA_FLAGS": "--mine", "OPENBLAS_THREAD_TIMEOUT": "9"}
    monkeypatch.setattr(os, "environ", inherited)
    environment.configure(None, "avx512")
    assert inherited["OPENBLAS_CORETYPE"] == "SkylakeX"
    assert inherited["XLA_FLAGS"] == "--mine --xla_cpu_max_isa=AVX512_BF16"
    assert inherited["OPENBLAS_THREAD_TIMEOUT"] == "9"


def test_cases_are_selected_by_number_text_and_step():
    gemms = list(cases.load("gemm", "bf16"))
    assert (len(gemms), sum(not case.rows_are_aligned for case in gemms)) == (36, 8)
    assert next(cases.load("gemm", "fp8")).tensors["e"].dtype == "bf16"
    chosen = cases.select(gemms, cases.parse_numbers("1-7,36"), "mk,nk", float("inf"), 2)
    assert [case.number for case in chosen] == [1, 3, 36]


@pytest.mark.parametrize(("index", "change"), [((0, 0), 0.01), ((299, 199), 0.01), ((150, 77), np.nan)])
def test_the_check_finds_a_wrong_corner_or_an_unwritten_element(index, change):
    case, arena = cases.make_case("contraction mk,kn->mn m=300 n=200 k=64", "f32"), CpuArena(SETTING, 1)
    tensors = arena.tensors(case)
    error_of, result = arena.checker(case, tensors), tensors["a"] @ tensors["b"]
    assert error_of(result) <= tolerance(case)
    result[index] += change
    assert not error_of(result) <= tolerance(case)


def test_a_wrong_peer_is_left_out_and_the_rest_are_timed(monkeypatch):
    monkeypatch.setattr(numpy_peers, "matmul", lambda trial: [trial.variant("idle", lambda tensors: lambda: None)])
    case = cases.make_case("contraction mk,kn->mn m=4 n=5 k=6", "f32")
    heat = race.Heat(case, {"numpy": None, "openblas": None}, None, 0, 1)
    outcome = race.race(heat, CpuArena(SETTING, 1), lambda name: None)
    assert outcome["numpy"]["seconds"] > 0
    assert outcome["openblas"]["error"].startswith("WrongResult")


def crash(arena, announce):
    announce("reckless")
    os.kill(os.getpid(), signal.SIGKILL)


def hang(arena, announce):
    time.sleep(60)


@pytest.mark.parametrize(("seconds", "rounds", "samples"), [(0.001, 5, 5), (0.35, 5, 3), (0.35, 30, 13)])
def test_long_calls_get_fewer_rounds_but_more_when_more_are_asked_for(seconds, rounds, samples):
    runners = [race._Runner(None, SimpleNamespace(sample=lambda: seconds), seconds) for _ in range(2)]
    race._take_turns(runners, rounds)
    assert [len(runner.samples) for runner in runners] == [samples] * 2


def test_a_crash_or_a_hang_costs_only_its_worker():
    with pytest.raises(WorkerLost, match="crashed") as lost:
        Worker(SETTING, 1).call(60, crash)
    assert lost.value.culprit == "reckless"
    with pytest.raises(WorkerLost, match="timed out"):
        Worker(SETTING, 1).call(0.1, hang)


def test_only_the_fastest_known_peer_and_untried_ones_are_raced():
    known = {
        "numpy": {"seconds": 2, "variant": "einsum"},
        "tblis": {"seconds": 1, "variant": "mult"},
        "openblas": {"error": "declined: no"},
        "jax": {"error": results.NOT_COMPILED},
    }
    assert results.peers_to_race([{"asked": [*known], "peers": known}], [*known, "onednn"]) == {
        "tblis": "mult",
        "jax": None,
        "onednn": None,
    }
    assert results.peers_to_race([{"asked": [*known], "peers": known}], ["numpy", "openblas"]) == {"numpy": "einsum"}


def test_peers_that_a_record_left_out_as_slower_stay_out():
    record = {"asked": ["numpy", "tblis"], "peers": {"tblis": {"seconds": 1, "variant": "mult"}}}
    assert results.peers_to_race([record], ["numpy", "tblis", "jax"]) == {"tblis": "mult", "jax": None}
    assert results.peers_to_race([record], ["numpy"]) == {"numpy": None}


def test_a_line_cut_short_does_not_spoil_the_next(tmp_path):
    file, record = tmp_path / "results.jsonl", {"setting": {}, "problem": "p", "peers": {}}
    file.write_text(json.dumps(record)[:-5])
    results.append(file, record)
    assert results.read([file]) == [record]


def test_the_summary_gives_geometric_means_and_losing_cases():
    def record(number, ours, peers):
        facts = {"workload": "w", "dtype": "f32", "setting": vars(SETTING), "aligned": True, "asked": ["x", "y"]}
        timed = {name: {"seconds": seconds} for name, seconds in peers.items()}
        return {**facts, "number": number, "roofline_seconds": 1, "tilewright": {"seconds": ours}, "peers": timed}

    table = [record(1, 1, {"x": 8, "y": 9}), record(2, 4, {"x": 3, "y": 2}), record(3, 1, {})]
    lines = [" ".join(line.split()) for line in report.summary(table)]
    assert "over the fastest peer 2.000 least 0.50, 2 case(s)" in lines
    assert lines[-2:] == ["losing cases: 2 (0.50)", "left out, since no peer ran them: 3"]


@pytest.mark.parametrize("way", ["streaming", "cached", "memcpy"])
def test_the_ceiling_copies_every_byte(way):
    arena = CpuArena(SETTING, 1)
    to, source = arena.buffer(10_000), arena.buffer(10_000)
    to[:], source[:] = 0, np.arange(10_000) % 251 + 1
    copy.cpu_copies(threads=3)[way](to, source)
    assert np.array_equal(to, source)


@pytest.mark.parametrize(
    "text",
    [
        "km,nk->mn m=4 n=5 k=6",
        "mk,kn->nm m=4 n=5 k=6",
        "mk,nk->mn m=1 n=5 k=6",
        "bhmk,bhkn->bmhn b=2 h=3 m=4 n=5 k=6",
        "bmk,hnk->bhmn b=2 h=3 m=4 n=5 k=6 d0=bhmn epilogue=add",
        "mk,nk->mn m=4 n=5 k=6 d0=n d1=mn epilogue=add_add",
    ],
)
def test_the_products_given_to_cublaslt_make_up_the_contraction(text):
    case, arena = cases.make_case(f"contraction {text}", "f64"), CpuArena(SETTING, 1)
    tensors, gemm = arena.tensors(case), as_gemm(case)
    mapping = cublaslt_mapping.map_matrices(case, gemm)

    def column_major(matrix, batch):
        start = cublaslt_mapping.byte_offsets(case, matrix.tensor, gemm.outer)[batch]
        view = np.ndarray((matrix.rows, matrix.columns), float, tensors[matrix.tensor], start, (8, 8 * matrix.leading))
        return view.T if matrix.transposed else view

    for batch in range(np.prod([mode.length for mode in gemm.outer], dtype=int)):
        x, y, c, d = (column_major(matrix, batch) for matrix in mapping.matrices)
        d[:] = x @ y + (c if mapping.adds_c else 0) + (tensors[mapping.bias][:, None] if mapping.bias else 0)
    assert arena.checker(case, tensors)(tensors["e"]) <= tolerance(case)
