import re

import pytest

GEMM = "contraction bhmk,bhkn->bmhn b=2 h=3 m=37 n=20 k=45"


def test_devices_start_with_the_cpu(tilewright):
    cpu = tilewright.json("devices")[0]
    assert (cpu["id"], cpu["usable"], cpu["units"]) == ("cpu", True, 1)


def test_list_gives_the_fixed_fields_and_filters(tilewright):
    everything = tilewright.json("list")
    assert all({"name", "op", "arch", "dtype", "tile"} <= row.keys() for row in everything)
    assert len({row["name"] for row in everything}) == len(everything)
    assert tilewright("list").stdout.endswith(f"\n{len(everything)} instances\n")
    some = tilewright.json("list", "--op", "Contraction", "--arch", "generic", "--dtype", "double")
    assert {(row["op"], row["arch"]) for row in some} == {("contraction", "generic")}
    assert {row["dtype"] for row in some} == {"f64", "any"}
    assert re.fullmatch(r"\d+x\d+x\d+", some[0]["tile"])


def test_explain_ranks_by_estimate_for_an_absent_device(tilewright):
    report = tilewright.json("explain", *GEMM.split(), "--arch", "generic", "--all")
    estimates = [row["estimated_seconds"] for row in report["candidates"]]
    assert estimates == sorted(estimates) and estimates[0] > 0
    assert report["flops"] == 2 * 2 * 3 * 37 * 20 * 45
    assert report["device"]["model"] == "a typical generic"


def test_profile_verifies_and_puts_the_fastest_first(tilewright):
    done = tilewright("profile", GEMM, "--device", "cpu")
    assert "TFLOP/s" in done.stdout and "100%" in done.stderr
    rows = tilewright.json("profile", GEMM, "--device", "cpu", "--all")
    times = [row["seconds"] for row in rows]
    assert times == sorted(times) and all(row["verified"] for row in rows)
    assert rows[0]["tflops"] == pytest.approx(2 * 2 * 3 * 37 * 20 * 45 / times[0] / 1e12)


def test_the_page_stands_alone_and_keeps_text_as_text(tilewright, tmp_path):
    page = tmp_path / "profile.html"
    tilewright("profile", GEMM, "transpose hw->wh h=40 w=50", "--device", "cpu", "--quick", "--html", page)
    html = page.read_text()
    assert html.count("<circle") == 2 and html.count("<table") == 2
    assert "hw-&#62;wh" in html
    assert not re.search(r"src=|https?:|<script", html)


def test_mma_picks_an_instruction_or_says_that_none_fits(tilewright):
    assert tilewright.json("mma", "--arch", "gfx942", "--dtype", "f16", "32X32x16")["name"] == "v_mfma_f32_32x32x8_f16"
    assert {row["kind"] for row in tilewright.json("mma", "--arch", "gfx1100")} == {"wmma"}
    assert "gfx1030" in tilewright("mma", "--arch", "gfx1030", "--dtype", "f16", "16x16x16", status=1).stderr


def test_selftest_passes_every_instance_of_the_cpu(tilewright):
    report = tilewright.json("selftest", "--device", "cpu")
    assert report["failures"] == []
    assert report["passed"] >= len(tilewright.json("list", "--arch", "generic"))


def test_selftest_fails_if_it_would_leave_out_a_named_instance(tilewright):
    names = (tilewright.json("list", "--arch", "generic", "--op", op)[0]["name"] for op in ("transpose", "contraction"))
    words = [f"--instance={name}" for name in names]
    done = tilewright("selftest", "--device", "cpu", "--op", "transpose", *words, status=2)
    assert "leaves out contraction_generic" in done.stderr


@pytest.mark.parametrize(
    ("words", "status", "sentence"),
    [
        (["frobnicate"], 2, "'frobnicate' is not a command; tilewright --help lists them"),
        (["list", "--budget", "1"], 2, "--budget is not an option of list; tilewright list --help lists them"),
        (["tune", "f", "--shard", "2/2"], 2, "--shard 2/2: give I/N, with I from 0 to N - 1"),
        (["tune", "f", "--budget", "-1"], 2, "--budget -1: give a time above 0, such as 30 or 50ms"),
        (["tune", "absent.txt"], 1, "cannot open absent.txt: No such file or directory"),
        (["profile", "contraction mk,kn->mn m=4"], 1, "mode k has no length; add, say, k=64"),
        (["explain", GEMM, "--instance", "x"], 1, "no instance in this build is called 'x'"),
        (["cache", "export"], 2, "cache takes show, export FILE, merge PATH... or clear"),
    ],
)
def test_a_mistake_gets_one_sentence(tilewright, words, status, sentence):
    done = tilewright(*words, status=status)
    assert (done.stdout, done.stderr) == ("", f"tilewright: {sentence}\n")
