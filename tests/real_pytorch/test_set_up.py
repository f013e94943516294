"""The set-up itself: the easyblock runs the suites and judges them."""

import pytest

from tests.rig.real_pytorch import NEW, VERSIONS


@pytest.mark.parametrize("version", VERSIONS)
def test_a_build_whose_suites_pass_is_installed(pytorch, version):
    build = pytorch.start("test_pass", version=version)
    truth = pytorch.truth(build)
    assert truth.status == 0, build.console
    if version == NEW:
        assert (truth.failed, truth.total) == (0, 3)
        assert truth.results["test_pass"]["TestPass.test_cuda"] == "skipped"
    else:
        assert "2 passed, 1 skipped" in truth.log.read_text()
