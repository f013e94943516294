import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ebwatch.base.errors import UsageError
from ebwatch.config.load import load_config
from ebwatch.model import Build, Diagnosis, Limit, Package, Process, Snapshot, Step, Suite
from ebwatch.remote.agent import round_ages
from ebwatch.remote.delta import difference, patched
from ebwatch.remote.hosts import expand_hosts
from ebwatch.remote.settings import decode_settings, encode_settings
from ebwatch.remote.transport import by_srun

WORDS = st.sampled_from(["a", "b", "#", "0"])


def several(strategy):
    return st.lists(strategy, max_size=3).map(tuple)


BUILDS = st.builds(
    Build,
    id=WORDS,
    silent_for=st.sampled_from([None, 1.5, 2.0]),
    output=several(WORDS),
    suites=several(st.builds(Suite, WORDS, WORDS)),
    diagnosis=st.none() | st.builds(Diagnosis, WORDS, st.none(), WORDS, several(WORDS)),
    limits=st.dictionaries(WORDS, st.builds(Limit, st.just("unlimited"), st.integers(0, 2))),
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.builds(Snapshot, builds=several(BUILDS)), min_size=2, max_size=3))
def test_the_changes_rebuild_each_snapshot(snapshots):
    sent = received = None
    for snapshot in snapshots:
        sent, received = snapshot, patched(Snapshot, received, json.loads(json.dumps(difference(sent, snapshot))))
        assert received == snapshot


def test_only_the_change_is_sent_and_unknown_fields_are_passed_over():
    old = Build("b", silent_for=1.0, processes=(Process(1, 0, "S", 0.0, 1, 1, None, "x"),) * 500)
    assert difference(old, replace(old, silent_for=2.0)) == {"silent_for": [2.0]}
    assert patched(Build, old, {"of_a_later_version": [1]}) == old


def test_a_run_of_a_thousand_packages_sends_only_the_clocks_of_the_one_that_runs():
    def run_at(seconds):
        packages = [Package(f"p{number}/1.0", "succeeded", seconds=1.25) for number in range(1000)]
        packages[500] = Package("p500/1.0", "running", seconds=seconds, steps=(Step("build", seconds),))
        return round_ages(Build("b", packages=tuple(packages), run_seconds=seconds), None)

    assert difference(run_at(7.123456), run_at(7.654321)) == {}
    delta = difference(run_at(7.123456), run_at(9.123456))
    running = {"seconds": [9], "steps": {"#": 1, "0": {"seconds": [9]}}}
    assert delta == {"packages": {"#": 1000, "500": running}, "run_seconds": [9]}
    assert patched(Build, run_at(7.1), delta) == run_at(9.1)


def test_output_that_scrolls_sends_only_its_new_lines():
    lines = tuple(f"line {number}" for number in range(103))
    old, new = Build("b", output=lines[:100]), Build("b", output=lines[3:])
    delta = difference(old, new)
    assert json.dumps(delta).count("line") == 3
    assert patched(Build, old, delta) == new


@pytest.mark.parametrize("delta", [{"output": {"0": ["x"]}}, {"state": [1]}, {"diagnosis": {"pid": [1]}}, [], 7])
def test_a_change_that_does_not_fit_is_refused(delta):
    with pytest.raises(ValueError):
        patched(Build, Build("b"), delta)


@pytest.mark.parametrize(
    ("words", "hosts"),
    [
        (["node[08-10,15]", "node09"], ["node08", "node09", "node10", "node15"]),
        (["r[1-2]n[1,3].ib,me@login"], ["r1n1.ib", "r1n3.ib", "r2n1.ib", "r2n3.ib", "me@login"]),
    ],
)
def test_ranges(words, hosts):
    assert expand_hosts(words) == hosts


@pytest.mark.parametrize("word", ["-oProxyCommand=x", "a;b", "$(id)", "a b", "", "n[3-1]", "n[1-", "n[1-999999999]"])
def test_what_is_no_host_is_refused(word):
    with pytest.raises(UsageError, match="--host"):
        expand_hosts([word])


def test_settings_carry_over_without_the_secrets(tmp_path):
    rules = [{"cause": "licence", "contains": ["FLEXlm"], "pattern": "no", "fatal": True}]
    file = {"thresholds": [{"step": "test", "busy_stall_after": "1d"}], "rules": rules, "read_memory": False}
    (tmp_path / "c.yaml").write_text(json.dumps(file))
    config = load_config({"config": str(tmp_path / "c.yaml"), "stall_after": "1.5s", "webhook": "http://h/secret"}, {})
    text = encode_settings(config)
    assert "secret" not in text
    assert decode_settings(text) == replace(config, webhooks=())


def test_no_webhook_travels_in_the_environment(monkeypatch):
    monkeypatch.setenv("MY_HOOK", "http://h/secret")
    environment = by_srun("7", None, load_config({"webhook": "http://h/secret"}, {})).environment
    assert "PATH" in environment
    assert "MY_HOOK" not in environment
