"""A check that is left with nothing to check must fail."""

import pytest

from tests.amd import layout_tables
from tests.properties.trial import Trial


def test_a_filter_that_keeps_no_candidate_fails():
    with pytest.raises(AssertionError, match="no candidate was checked"):
        Trial("transpose hw->wh h=3 w=5").check(keep=lambda candidate: False)


def test_a_named_folder_without_the_layout_tables_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(layout_tables, "TABLES", tmp_path)
    with pytest.raises(AssertionError, match="which has no"):
        layout_tables.read_csv("any.csv")
