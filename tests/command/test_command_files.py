"""No output of the command costs the user a file."""

import os
import subprocess
from pathlib import Path

import pytest

STORED = Path(__file__).parent.parent / "compatibility/cache-v1.txt"
PROFILE = ("profile", "--device", "cpu", "--quick")
WRITERS = [(("cache", "export"), "tilewright-tuning 1"), ((*PROFILE, "transpose a->a a=9", "--html"), "<!doctype")]
LINKS = [None, os.symlink, os.link]


@pytest.fixture
def filled(tilewright):
    tilewright("cache", "merge", STORED)
    return tilewright


def another_name(path, link, folder):
    if not link:
        return path
    link(path, folder / "link")
    return folder / "link"


def test_an_empty_cache_is_not_exported(tilewright, tmp_path):
    (path := tmp_path / "tuned.txt").write_text("good")
    assert "the cache has no records" in tilewright("cache", "export", path, status=1).stderr
    assert path.read_text() == "good"


@pytest.mark.parametrize("link", LINKS)
def test_a_page_never_replaces_its_workload(tilewright, workload, tmp_path, link):
    before = workload.read_text()
    done = tilewright(*PROFILE, workload, "--html", another_name(workload, link, tmp_path), status=2)
    assert "would overwrite the workload" in done.stderr and workload.read_text() == before


def test_a_profile_that_fails_leaves_the_last_page(tilewright, tmp_path):
    (page := tmp_path / "page.html").write_text("good")
    tilewright(*PROFILE, "transpose a->a a=9", "--instance", "none", "--html", page, status=1)
    assert page.read_text() == "good"


@pytest.mark.parametrize("link", LINKS)
def test_an_export_never_replaces_a_record(filled, tmp_path, link):
    record = next(tmp_path.rglob("*.tuning"))
    before = record.read_text()
    done = filled("cache", "export", another_name(record, link, tmp_path), status=1)
    assert "one of the cache's own records" in done.stderr and record.read_text() == before


@pytest.mark.parametrize("link", [None, os.symlink])
@pytest.mark.parametrize(("words", "start"), WRITERS)
def test_an_output_is_replaced_whole(filled, tmp_path, words, start, link):
    (path := tmp_path / "output").write_text("old")
    path.chmod(0o640)
    with path.open() as reader:
        filled(*words, another_name(path, link, tmp_path))
        assert reader.read() == "old"
    assert path.read_text().startswith(start) and path.stat().st_mode & 0o777 == 0o640
    assert list(tmp_path.glob("output?*")) == []


@pytest.mark.parametrize(("words", "start"), WRITERS)
def test_standard_output_is_written_through(filled, tmp_path, words, start):
    assert start in filled(*words, "/dev/stdout").stdout
    (path := tmp_path / "appended").write_text("old\n")
    with path.open("a") as output:
        subprocess.run([filled.path, *words, "/dev/stdout"], env=filled.env, stdout=output, check=True)
    assert path.read_text().startswith("old\n") and start in path.read_text()


def test_an_export_to_a_pipe_holds_only_records(filled):
    assert filled("cache", "export", "/dev/stdout").stdout == STORED.read_text()


def test_merging_nothing_fails(tilewright, tmp_path):
    (tmp_path / "empty.txt").touch()
    for path in (tmp_path, tmp_path / "empty.txt", STORED.parent / "cache-v1/v1"):
        assert "has no tuning records" in tilewright("cache", "merge", path, status=1).stderr


def test_merging_a_folder_reports_its_damaged_records(filled, tmp_path):
    next(tmp_path.rglob("*.tuning")).write_text("tilewright-tuning 1\n")
    done = filled("cache", "merge", tmp_path / "cache", status=1, TW_CACHE_DIR=str(tmp_path / "other"))
    assert "1 merged and 1 skipped, because a tuning record is damaged" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_an_export_saved_as_utf16_merges_into_the_same_files(filled, tmp_path, encoding):
    (path := tmp_path / "wide.txt").write_text("\ufeff" + STORED.read_text(), encoding, newline="\r\n")
    assert filled.json("cache", "merge", path) == {"records": 2}
    assert len(list(tmp_path.rglob("*.tuning"))) == 2


def test_clearing_removes_only_records_and_their_drafts(filled, tmp_path):
    record = next(tmp_path.rglob("*.tuning"))
    Path(f"{record}.0123456789abcdef.unfinished").touch()
    mine = {Path(f"{record}.bak"), Path(f"{record}.unfinished.txt"), record.with_name("notes.tuning")}
    for path in mine:
        path.touch()
    filled("cache", "clear")
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == mine
