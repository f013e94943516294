"""The rules are the easyblock's. tests/real_pytorch checks the main ones against eb's exit status."""

import pytest

from ebwatch import model
from ebwatch.model import Allowance
from ebwatch.outlook.forecast import Loss, forecast
from ebwatch.parsers.session import Installation, Session, StepTimes

ONE_FAILED = model.Tests(failed=1)


def session(name="PyTorch/2.8.0", options=""):
    return Session(
        options=options, package=Installation(name=name, steps=[StepTimes("test", 0)], counts_from_reports=True)
    )


@pytest.mark.parametrize(
    ("loss", "used", "has_hooks", "parameters", "can_pass"),
    [
        (Loss(True), 1, False, {}, True),
        (Loss(True), 2, False, {}, False),
        (Loss(True), 2, True, {}, None),
        (Loss(True, suite_so_far=ONE_FAILED), 1, False, {}, None),
        (Loss(True, is_per_backend=True), 0, False, {}, False),
        (Loss(False), 0, False, {}, False),
        (Loss(False), 0, False, {"allow_missing_failures": 1}, None),
        (Loss(False, suite_so_far=ONE_FAILED), 0, False, {}, None),
        (Loss(False, suite_so_far=ONE_FAILED), 3, False, {}, False),
    ],
)
def test_pytorch_that_allows_two_failures(loss, used, has_hooks, parameters, can_pass):
    found = Allowance(used, 2, "easyconfig", has_hooks=has_hooks)
    assert forecast(loss, found, session(), parameters).can_pass is can_pass


@pytest.mark.parametrize(("options", "can_pass"), [("", None), ("--ignore-test-failure", True)])
def test_of_another_package_only_the_option_is_known(options, can_pass):
    assert forecast(Loss(False), None, session("M4/1.4", options), {}).can_pass is can_pass
