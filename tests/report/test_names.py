import pytest

from milrun.report.wording.names import method_title
from tests.report.runs import make_run


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({"milud": "milud", "milud (B)": "milud", "mine": "milud"}, ["MILUD", "MILUD (B)", "mine"]),
        ({"miles": "my.module:Class", "miles away": "mics"}, ["miles", "miles away"]),
        ({"milud": "milud", "MILUD": "milud"}, ["milud", "MILUD"]),
    ],
)
def test_only_a_methods_own_key_becomes_its_proper_name(entries, expected):
    run = make_run({"d": {name: [0.5] for name in entries}})
    for name, method in entries.items():
        run.info["methods"][name]["method"] = method
    assert [method_title(run, name) for name in entries] == expected
