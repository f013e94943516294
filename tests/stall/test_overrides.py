import pytest

from ebwatch.base.errors import UsageError
from ebwatch.config.load import load_config

CONFIG = """
thresholds:
  - {step: test, stall_after: 20m}
  - {package: pytorch, stall_after: 30m, busy_stall_after: 4h}
  - {package: "PyTorch-2.*", step: test, stall_after: 40m}
  - {package: "GCC*", stall_after: 3h}
"""


def configured(tmp_path, text, **flags):
    (tmp_path / "config.yaml").write_text(text)
    return load_config({"config": str(tmp_path / "config.yaml"), **flags}, {})


@pytest.mark.parametrize(
    ("easyconfig", "step", "minutes"),
    [
        ("zlib/1.3", "build", (15, 120)),
        (None, None, (15, 120)),
        ("zlib/1.3", "test", (20, 120)),
        ("PyTorch/1.8.1", "test", (30, 240)),
        ("MPI/GCC/12/OpenMPI/4/PyTorch/2.1.2", "test", (40, 240)),
        ("PyTorch-Lightning/2.2", "build", (15, 120)),
        ("GCCcore/13.2.0", "build", (180, 180)),
    ],
)
def test_the_most_specific_entry_wins(tmp_path, easyconfig, step, minutes):
    assert configured(tmp_path, CONFIG).thresholds_for(easyconfig, step) == tuple(60 * one for one in minutes)


def test_a_flag_beats_the_file(tmp_path):
    assert configured(tmp_path, CONFIG, stall_after="5s").thresholds_for("PyTorch/2.1", "test") == (5, 4 * 3600)


@pytest.mark.parametrize("entry", ["{pakage: x, stall_after: 1m}", "{package: x}", "{stall_after: 15}", "x"])
def test_a_wrong_entry_is_refused(tmp_path, entry):
    with pytest.raises(UsageError, match="`thresholds` in"):
        configured(tmp_path, f"thresholds: [{entry}]")
