"""Each case gets its header's answer, at short thresholds and in a replay at the default ones."""

import pytest

from tests.real_tools.case import all_cases
from tests.real_tools.run import check_short
from tests.real_tools.stretch import check_replay
from tests.rig import unavailable

RUN_BY_DEFAULT = ()  # names of cases whose test at short thresholds is part of `make test`

pytestmark = pytest.mark.timeout(900)


def parameters(run_by_default=()):
    return [
        pytest.param(case, id=case.name, marks=() if case.name in run_by_default else pytest.mark.long)
        for case in all_cases()
    ]


def require_packages(case):
    if missing := case.missing_packages():
        unavailable(f"install the Debian packages {' '.join(missing)}")


@pytest.mark.parametrize("case", parameters(RUN_BY_DEFAULT))
def test_short_thresholds(case):
    require_packages(case)
    outcome, mistakes = check_short(case)
    assert not mistakes, outcome


@pytest.mark.parametrize("case", parameters())
def test_replay(case, tmp_path):
    require_packages(case)
    outcome, mistakes = check_replay(case, tmp_path / "recording.jsonl.gz")
    assert not mistakes, outcome
