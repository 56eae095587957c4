"""The einsum tests that NumPy and opt_einsum install, run on Tilewright. docs/python.md lists each that fails.

TW_TEST_WHOLE_SUITES=1 also runs the thousands of opt_einsum's that only repeat others with another optimizer.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("opt_einsum")

ROOT = Path(__file__).resolve().parents[2]
REPEATS = "optimal or branch or random- or dp or auto or eager or opportunistic or greek or test_contract_expressions"


def run(tmp_path, *arguments):
    """The tests that passed, and those that failed."""
    path = os.pathsep.join([str(ROOT / "python"), str(Path(__file__).parent)])
    command = [sys.executable, "-m", "pytest", "-v", "--tb=no", "-p", "in_numpys_place", "-p", "no:cacheprovider"]
    environment = {**os.environ, "PYTHONPATH": path, "OMP_NUM_THREADS": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [*command, "--noconftest", "--pyargs", *arguments],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1), done.stdout + done.stderr
    outcomes = re.findall(r"::(test_\S.*?) (PASSED|FAILED|ERROR)", done.stdout)
    return [[name for name, outcome in outcomes if (outcome == "PASSED") == passed] for passed in (True, False)]


def listed(name):
    """The tests in one column of the table of differences."""
    text = (ROOT / "docs/python.md").read_text().partition("### Differences from NumPy")[2].partition("\n#")[0]
    rows = [line.split("|") for line in text.splitlines() if line.startswith("|")]
    column = [cell.strip() for cell in rows[0]].index(name)
    return {test for row in rows for test in re.findall(r"`(test_[^`]+)`", row[column])}


def test_numpys_own_tests_fail_only_as_documented(tmp_path):
    passed, failed = run(tmp_path, "numpy._core.tests.test_einsum")
    assert set(failed) <= listed("NumPy's tests")
    assert listed("NumPy's tests").intersection(passed) <= {"test_einsum_chunking_precision"}
    assert len(passed) > 50


def test_opt_einsums_own_tests_pass(tmp_path):
    modules = [f"opt_einsum.tests.test_{name}" for name in ("contract", "input", "edge_cases", "blas")]
    selection = [] if os.environ.get("TW_TEST_WHOLE_SUITES") else ["-k", f"not ({REPEATS})"]
    passed, failed = run(tmp_path, *modules, *selection)
    assert failed == []
    assert len(passed) > 400
