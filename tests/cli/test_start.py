"""How the command starts: on too old a Python, and in the C locale."""

import subprocess

from ebwatch import __version__
from tests.rig.installations import ROOT, easybuild_bin_directory


def test_too_old_a_python_is_told_of_the_archive_in_one_line():
    python = easybuild_bin_directory("5", "3.6") / "python"
    result = subprocess.run([python, "-B", "-m", "ebwatch", "status"], cwd=ROOT, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "")
    assert "Python 3.6." in line and "3.9 or later" in line and f"ebwatch-{__version__}-linux-" in line


def test_pythons_choice_of_a_locale_does_not_reach_the_build(ebwatch, tmp_path):
    no_locale = dict.fromkeys(["LC_ALL", "LC_CTYPE", "LANG"])
    ebwatch.run("run", "--", "sh", "-c", f'echo "${{LC_CTYPE-unset}}" >{tmp_path}/seen', env=no_locale)
    assert (tmp_path / "seen").read_text() == "unset\n"


def test_the_easyconfig_and_the_changelog_have_this_version():
    assert f"\nversion = '{__version__}'\n" in (ROOT / f"bundle/ebwatch-{__version__}.eb").read_text()
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()
