"""A run of the first release starts afresh if its inputs are now read otherwise."""

import json
from pathlib import Path

import pytest
from support import failing_after

DNA = "GATTACAGGCTTACCGATGCATTGACCA"


@pytest.mark.parametrize(
    ("command", "first", "change"),
    [
        ("find", f">a\n{DNA[:9]}-{DNA[9:].lower()}", None),
        ("find", f">a\n{DNA[:9]}.{DNA[10:]}", "marks in patterns"),
        ("find", f">a\nVIC-{DNA}-MGB", "marks in patterns"),
        ("align --mode=global", f">ss_pred\nCCCC\n>a\n{DNA}", "annotation rows"),
    ],
)
def test_it_never_resumes_into_a_mixture(cli, command, first, change, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("queries").write_text(f"{first}\n>b\n{DNA}\n")
    Path("targets").write_text(f">t\n{DNA}\n")
    words = *command.split(), "queries", "targets", "-o", "out", "--resume"
    with failing_after(1):
        cli(*words, status=1)
    record = json.loads(Path("out.resume").read_text())
    Path("out.resume").write_text(json.dumps(record | {"release": "0.1.0"}))
    said = cli(*words).err
    assert ("afresh" in said) == bool(change) and (change or "resuming after 1 ") in said
