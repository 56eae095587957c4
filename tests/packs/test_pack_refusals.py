"""Packs that must not load. Their code leaves a mark if any of it runs."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

import tilewright as tw
from codegen.pack.file import checksum, pack_bytes

STORED = Path(__file__).parents[1] / "compatibility/pack-v1.twpack"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    code = tmp_path_factory.mktemp("marking") / "code.so"
    source = '#include <stdio.h>\n__attribute__((constructor)) static void mark(void) { fclose(fopen("ran", "w")); }'
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", code], input=source, text=True, check=True)
    return pack_bytes(code.read_bytes(), os.uname().machine, ["/my files/a.yaml", "--arch", "generic"])


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(data, status):
        Path("it's.twpack").write_bytes(data)
        with pytest.raises(tw.Error) as caught:
            tw.load("it's.twpack")
        assert caught.value.status == status
        return str(caught.value)

    return load


def rebuild_command(message):
    return shlex.split(message.split("; rebuild it with: ")[1])


REBUILD = ["tilewright-codegen", "build", "/my files/a.yaml", "--arch", "generic", "-o", "it's.twpack"]


def test_the_code_of_a_whole_pack_does_run(refusal, whole):
    assert "holds code, but not a pack's" in refusal(whole, "TW_ERROR_IO")
    assert Path("ran").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tilewright-pack 2", "is in format 2"),
        ("version 9.8.7", "built by Tilewright 9.8.7, and this is"),
        ("abi 0123456789abcdef", "its kernel ABI is 0123456789abcdef"),
        ("machine riscv64", "built for riscv64"),
    ],
)
def test_another_versions_pack_is_refused_before_it_runs(refusal, whole, line, cause):
    header, code = re.split(rb"(?<=\n)end \w+\n", whole, maxsplit=1)
    header = re.sub(f"(?m)^{line.split()[0]} .*".encode(), line.encode(), header)
    message = refusal(header + f"end {checksum(header)}\n".encode() + code, "TW_ERROR_UNSUPPORTED")
    assert cause in message
    assert rebuild_command(message) == REBUILD
    assert not Path("ran").exists()


def test_damage_anywhere_is_refused_before_the_code_runs(refusal, whole):
    code_start = whole.index(b"\x7fELF")
    for place in (*range(code_start + 8), *range(code_start, len(whole), 499), len(whole) - 1):
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in (flipped, whole[:place]):
            message = refusal(damaged, "TW_ERROR_IO")
            assert "damaged" in message
            assert "tilewright-codegen build" in message
            assert place < code_start or rebuild_command(message) == REBUILD
    assert "and should have" in refusal(whole + b"\n", "TW_ERROR_IO")
    assert not Path("ran").exists()


def test_the_first_formats_header_still_says_how_to_rebuild(refusal):
    message = refusal(STORED.read_bytes(), "TW_ERROR_UNSUPPORTED")
    assert rebuild_command(message)[:5] == ["tilewright-codegen", "build", "/srv/mine.yaml", "--arch", "gfx942"]


@pytest.mark.parametrize(
    "words", [["list"], ["devices"], ["explain", "transpose i->i i=2"], ["explain", "transpose i->i i=2 a.op=shift"]]
)
def test_a_refused_pack_in_tw_packs_is_not_passed_over(command, mine, tmp_path, words):
    assert f"TW_PACKS: cannot read {tmp_path}/gone: No such" in command([mine, tmp_path / "gone"], *words, status=1)
    assert "is not a file; name each pack" in command([mine.parent], *words, status=1)


def test_a_pack_for_a_missing_cpu_arch_asks_for_its_general_instances(command, build):
    if os.uname().machine != "x86_64" or any(row["arch"] == "avx512" for row in tw.instances()):
        pytest.skip("it needs an x86 build without avx512")
    pack = build(
        "wide", "instances: {op: contraction, arch: avx512, family: dot, dtype: f32, tile: 1x1x64}", "--arch=avx512"
    )
    assert "--standalone" in rebuild_command(command([pack], "list", status=1))
