"""A LogState is a copy: reading on changes none that was handed out."""

from tests.follow.following import follower_of, settle
from tests.rig.parsing import SAMPLE_LOGS


def test_a_state_stays_as_it_was(tmp_path):
    for sample in ("eb4-compile-error.log", "eb5-compile-error.log"):
        path, seen = tmp_path / sample, []
        path.touch()
        follower = follower_of(path)
        for line in (SAMPLE_LOGS / sample).read_bytes().splitlines(keepends=True):
            with path.open("ab") as file:
                file.write(line)
            state = settle(follower, alive=True)
            seen.append((state, repr(state)))
        assert any(state.commands for state, _ in seen)
        assert all(repr(state) == text for state, text in seen)
        assert state.session.failed_package is state.session.package
