"""The report that scripts/report writes, on a stand-in for the command."""

import getpass
import importlib.util
import platform
import sys
from pathlib import Path

import pytest

from bench import owner_report

COMMAND = """#!/bin/sh
case "$*" in
"devices --json") echo '[{"id": "hip:0", "usable": false}, {"id": "hip:1", "usable": USABLE}]' ;;
devices) echo "HIP 7.1, $HOME/My Files/lib/libamdhip64.so.7, for $(id -un)@$(uname -n), at 5 GB/s" ;;
selftest*) echo "ran $*"; exit 1 ;;
*) echo "stored in $TW_CACHE_DIR/figures" ;;
esac
"""


@pytest.fixture
def report(tmp_path, monkeypatch):
    def run(usable="true"):
        (command := tmp_path / "tilewright").write_text(COMMAND.replace("USABLE", usable))
        command.chmod(0o755)
        (tmp_path / "build.log").write_text("[1/2] Building\nwarning: x spills, see -I/srv/secret/include\n")
        monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
        monkeypatch.setattr(sys, "argv", ["report", str(tmp_path), "-o", str(tmp_path / "report.txt")])
        return owner_report.main(), (tmp_path / "report.txt").read_text()

    return run


def test_a_failed_step_is_reported_and_the_rest_go_on(report):
    status, text = report()
    assert status == 1
    assert "== Selftest: FAILED\nran selftest --quick --device hip:1\nExit status 1.\n\n== Calibration\n" in text
    assert "warning: x spills" in text


def test_no_folder_user_or_host_is_named(report):
    _, text = report()
    assert "libamdhip64.so.7, for ...@..., at 5 GB/s" in text
    assert not [word for word in (str(Path.home()), getpass.getuser(), platform.node(), "secret") if word in text]


def test_with_no_usable_gpu_the_devices_are_still_reported(report):
    status, text = report("false")
    assert (status, "HIP 7.1" in text, "No GPU: FAILED" in text, "Selftest" in text) == (1, True, True, False)


def test_a_file_that_is_not_a_report_is_kept(report, tmp_path):
    (tmp_path / "report.txt").write_text("my notes")
    with pytest.raises(SystemExit):
        report()
    assert (tmp_path / "report.txt").read_text() == "my notes"
