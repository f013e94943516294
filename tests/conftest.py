"""Fixtures for all tests. The machinery behind them is in tests/rig/."""

import os
import signal
import uuid
from pathlib import Path

import pytest

from tests.rig.command import Ebwatch
from tests.rig.easybuild import EasyBuild
from tests.rig.processes import OWNER_VARIABLE, kill_owned
from tests.rig.slurm import Slurm
from tests.rig.sshd import Sshd
from tests.rig.terminal import Terminals
from tests.rig.webhook import Webhook

SHARED_LOGS = Path(__file__).resolve().parents[2] / "shared" / "logs"


def pytest_configure(config):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, the programs that the tests hang up on would ignore it
    config.addinivalue_line("markers", "exhaustive: a wide matrix, which CI runs on only one of its Pythons")
    config.addinivalue_line("markers", "long: left out of `make test` for its time, and run by `make test-long`")
    config.addinivalue_line("markers", "bundle: needs the archive, and is run by `make test-bundle`")
    config.addinivalue_line("markers", "bundle_long: the part of those that `make test-bundle-short` leaves out")
    config.addinivalue_line("markers", "pytorch: needs real PyTorch, and is run by `make test-pytorch`")
    config.addinivalue_line("markers", "pytorch_short: the part of those that `make test-pytorch-short` runs")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where the real logs are at hand, no test has a reason to skip in CI."""
    report = yield
    if report.skipped and os.environ.get("CI") and SHARED_LOGS.is_dir():
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    """Keep the developer's settings, job and proxy away from the test, and the test away from their files."""
    for name in list(os.environ):
        if name.startswith(("EBWATCH_", "SLURM_", "SBATCH_", "SQUEUE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def process_owner(monkeypatch):
    """Kill all that the test starts from here on, however far it has strayed from its parent."""
    owner = uuid.uuid4().hex
    monkeypatch.setenv(OWNER_VARIABLE, owner)
    yield owner
    kill_owned(owner)


@pytest.fixture
def easybuild(tmp_path, process_owner):
    return EasyBuild(tmp_path)


@pytest.fixture
def ebwatch(tmp_path, process_owner):
    return Ebwatch(tmp_path)


@pytest.fixture
def terminal(tmp_path, process_owner):
    terminals = Terminals(tmp_path)
    yield terminals
    terminals.close()


@pytest.fixture
def webhook():
    server = Webhook()
    yield server
    server.close()


@pytest.fixture
def slurm(process_owner, monkeypatch):
    """A private Slurm, which every client that the test starts from here on finds by SLURM_CONF."""
    cluster = Slurm()
    try:
        cluster.start()
        monkeypatch.setenv("SLURM_CONF", cluster.env["SLURM_CONF"])
        yield cluster
    finally:
        cluster.close()


@pytest.fixture
def sshd(tmp_path_factory, process_owner, monkeypatch):
    """A private sshd, which every `ssh` that the test starts from here on reaches as any host named `node*`."""
    server = Sshd(tmp_path_factory.mktemp("sshd"))
    try:
        server.start()
        monkeypatch.setenv("PATH", str(server.bin), prepend=os.pathsep)
        yield server
    finally:
        server.close()


@pytest.fixture(scope="session")
def shared_logs():
    """A collection of real logs that is kept beside the checkout, since it is not ours to publish."""
    if not SHARED_LOGS.is_dir():
        pytest.skip("there is no ../shared/logs beside the checkout")
    return SHARED_LOGS
