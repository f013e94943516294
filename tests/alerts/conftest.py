import pytest

from ebwatch.alerts import worker
from ebwatch.base.sanitize import register_secrets
from tests.alerts.alerting import Sender


@pytest.fixture
def sender(monkeypatch):
    """Makes dispatchers that back off briefly, and closes them."""
    monkeypatch.setattr(worker, "FIRST_BACKOFF", 0.02)
    made = []

    def make(*webhooks, **settings):
        made.append(Sender(*webhooks, **settings))
        return made[-1]

    yield make
    for one in made:
        one.close(0.2)
    register_secrets([])
