"""What `status` says of a failure, from the log to the JSON."""

import gzip
import os
from pathlib import Path

RECORD = "== 2026-01-01 10:00:00,000 easyblock.py:1 "


def status_of(ebwatch, tmp_path, *lines):
    (tmp_path / "build.log").write_text("\n".join(lines) + "\n")
    return ebwatch.status(tmp_path / "build.log")[0]


def test_a_true_error_beats_a_warning_that_werror_promoted(ebwatch, tmp_path):
    promoted, ending = "a.c:7:5: error: unused variable 'n' [-Werror=unused-variable]", "make: *** [all] Error 1"
    build = status_of(ebwatch, tmp_path, promoted, "a.c:9:1: error: 'x' undeclared", ending)
    assert build["error"] == "a.c:9:1: error: 'x' undeclared"
    build = status_of(ebwatch, tmp_path, promoted, ending)
    assert build["error"] == promoted
    assert "Turn off -Werror" in build["advice"][0]


def test_the_summary_outlasts_the_error_that_follows_it(ebwatch, tmp_path):
    build = status_of(
        ebwatch,
        tmp_path,
        f"{RECORD}INFO Starting test step",
        f"{RECORD}WARNING 12 test failures, 0 test errors (out of 900):",
        "Failed tests (suites/files):",
        "\ttest_nn (12 failed, 80 passed, 0 skipped)",
        f"{RECORD}ERROR EasyBuild encountered an error: Too many failed tests (12), maximum allowed is 10",
        f"{RECORD}INFO Closing log for application name PyTorch version 2.1.2",
    )
    assert (build["state"], build["failed_suites"], build["tests"]["failed"]) == ("failed", ["test_nn"], 12)


def test_slurm_explains_a_cancellation(ebwatch, tmp_path):
    line = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-01T10:00:00 ***"
    build = status_of(ebwatch, tmp_path, "[1/9] Building C object a.o", line)
    assert build["state"] == "cancelled"
    assert "JOB 7" in build["error"]


def test_a_zipped_hang_is_judged_by_its_age_like_a_plain_one(ebwatch, tmp_path):
    log = tmp_path / "hang.log.gz"
    log.write_bytes(gzip.compress(Path("sample_logs/tensorexpr-hang.log").read_bytes()))
    os.utime(log, (1e9, 1e9))
    assert ebwatch.status(log)[0]["state"] == "stalled"
