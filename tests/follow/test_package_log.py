import pytest

from ebwatch.follow.location import BuildLocation
from ebwatch.follow.package_log import read_package_page
from ebwatch.interface import LogRequest
from ebwatch.model import Build, Package


def page_of(path, **request):
    build = Build("b", packages=(Package("a/1", "failed", log=str(path)), Package("b/1")))
    return read_package_page(build, BuildLocation("b"), (), LogRequest("b", 5, **{"package": "a/1", **request}))


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "easybuild-a-1.log"
    path.write_text("its own\n")
    return path


def test_a_request_cannot_name_a_path(log, tmp_path):
    other = tmp_path / "easybuild-other.log"
    other.write_text("another\n")
    assert [line.text for line in page_of(log, log=str(other)).lines] == ["its own"]
    for package in (str(other), str(log), "b/1"):
        assert page_of(log, package=package).lines == ()


def test_a_log_cannot_pass_another_file_off_as_a_log(tmp_path):
    (tmp_path / "notes").write_text("private\n")
    (tmp_path / "easybuild-link.log").symlink_to("notes")
    for name in ("notes", "easybuild-link.log"):
        page = page_of(tmp_path / name)
        assert (page.lines, "not named like a log" in page.problem) == ((), True)
