"""The archive at work, with loaded modules that would break any other Python."""

import os
import shlex
import shutil
import ssl
import subprocess
import sys

import pytest

from tests.rig import minitorch
from tests.rig.bundle import foreign_python, old_node
from tests.rig.installations import easybuild_bin_directory, lmod_directory
from tests.rig.processes import owned_processes
from tests.rig.requirements import require_program
from tests.rig.users import in_mount_namespace
from tests.rig.webhook import Webhook

pytestmark = pytest.mark.bundle

LIST_PYTHONS = 'for python in $(find /usr/bin /usr/lib* -name "python*" ! -type d); do "$python" -V; done 2>/dev/null'


def start_hang(easybuild, version):
    build = easybuild.start(version, minitorch.COMMAND, minitorch.files(), python="3.6")
    build.wait_for_file(minitorch.HANG_MARKER)
    return build


def assert_names_the_hang(build):
    assert (build["state"], build["diagnosis"]["cause"]) == ("stalled", "deadlock")
    assert minitorch.HUNG_TEST in build["diagnosis"]["summary"]
    assert (build["tests"]["passed"], build["tests"]["skipped"]) == (minitorch.PASSED, minitorch.SKIPPED)
    frames = [frame for stack in build["stacks"] for frame in stack["frames"]]
    assert minitorch.HUNG_TEST in [frame["function"] for frame in frames]
    assert any("libc" in (frame["library"] or "") for frame in frames)


def test_the_variables_do_break_other_programs(modules):
    for name in modules:
        command = [sys.executable, "-c", "import ssl"]
        if name == "LD_LIBRARY_PATH":  # this Python may be proof against it too
            command = [require_program("openssl"), "version"]
        assert subprocess.run(command, env={name: modules[name]}, capture_output=True).returncode, name


@pytest.mark.parametrize("version", ["5", pytest.param("4", marks=pytest.mark.bundle_long)])
def test_an_ordinary_user_sees_a_hang_on_a_node_with_only_python_3_6(
    version, ebwatch, easybuild, folder, modules, tmp_path
):
    bin_directory = easybuild_bin_directory(version, "3.6")
    path = {"PATH": f"{bin_directory}:{lmod_directory()}:/usr/bin:/bin"}
    prepared = easybuild.prepare(version, minitorch.COMMAND, minitorch.files(), python="3.6", env=path)
    node = old_node(tmp_path, folder, bin_directory)
    versions = subprocess.run([*node, "sh", "-c", f"python -V; {LIST_PYTHONS}"], env=prepared.env, capture_output=True)
    assert versions.stdout.startswith(b"Python 3.6.") and versions.stdout.count(b"Python") == 1

    prepared.argv = [*node, *prepared.argv]
    build = prepared.start()
    build.wait_for_file(minitorch.HANG_MARKER)
    loaded = [*node, *(f"{name}={value}" for name, value in modules.items())]
    watcher = ebwatch.start("--json", "--stall-after", "3s", build.directory, prefix=loaded, env=path)
    assert_names_the_hang(watcher.wait_for_event("stalled")["build"])
    assert watcher.errors == ""


def test_the_dashboard_shows_the_demo_on_a_node_without_python(ebwatch, terminal, folder, modules, tmp_path):
    loaded = [*old_node(tmp_path, folder), *(f"{name}={value}" for name, value in modules.items())]
    screen = terminal.start(ebwatch.argv("demo", prefix=loaded), size=(160, 50), env={"TMPDIR": None})
    screen.wait_for_text("STALLED", timeout=120)
    screen.wait_for_text("test_tensorexpr.py:")  # only the Python stack gives a line
    screen.keys("q")
    assert screen.wait() == 0


@pytest.mark.parametrize("locale", [{}, {"LC_CTYPE": "C"}, {"LANG": "C.UTF-8"}], ids=str)
def test_the_build_gets_exactly_the_callers_environment(locale, ebwatch, modules, tmp_path):
    odd = {"BASH_FUNC_module%%": "() { :; }", "EMPTY": "", "LATIN": os.fsdecode(b"caf\xe9")}
    given = {"PATH": "/usr/bin:/bin", "XDG_STATE_HOME": str(tmp_path), **modules, **odd, **locale}
    command = ebwatch.argv("run", "--", "cp", "/proc/self/environ", tmp_path / "seen")
    subprocess.run(command, env=given, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    assert environment_in(tmp_path / "seen") == given


def environment_in(path):
    return dict(os.fsdecode(entry).split("=", 1) for entry in path.read_bytes().split(b"\0") if entry)


@pytest.mark.parametrize(
    ("program", "arguments"),
    [
        ("ssh", ["status", "--host", "node01"]),
        ("squeue", ["status", "--slurm"]),
        ("notify", ["doctor", "--send-test", "--on-event", "exec notify"]),
    ],
)
def test_other_programs_get_the_callers_environment(program, arguments, ebwatch, modules, tmp_path):
    recorder = tmp_path / "bin" / program
    recorder.parent.mkdir()
    recorder.write_text(f"#!/bin/sh\n/bin/cat /proc/$$/environ >{tmp_path}/seen\n")
    recorder.chmod(0o755)
    given = {"PATH": str(recorder.parent), "PWD": str(tmp_path), "XDG_STATE_HOME": str(tmp_path), **modules}
    subprocess.run(ebwatch.argv(*arguments), env=given, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True)
    seen = environment_in(tmp_path / "seen")
    for name in ("SLURM_TIME_FORMAT", "SHLVL", "_"):  # ebwatch's choice of format, and what bash as `sh` adds
        seen.pop(name, None)
    assert seen == given


@pytest.fixture
def https(tmp_path):
    """A server, whose certificate is ca.pem."""
    certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test -addext"
    command = [require_program("openssl"), *options.split(), "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = Webhook(context)
    yield server
    server.close()


@pytest.mark.parametrize(
    ("place", "is_trusted"),
    [
        pytest.param("pki/ca-trust/extracted/pem/tls-ca-bundle.pem", True, id="RHEL"),
        pytest.param("ssl/ca-bundle.pem", True, id="SLES"),
        pytest.param("ssl/certs/ca-certificates.crt", True, id="Debian"),
        pytest.param("ssl/other.pem", False, id="elsewhere"),
    ],
)
def test_https_trusts_the_systems_certificates(place, is_trusted, https, ebwatch, modules, tmp_path):
    target = tmp_path / "etc" / place
    target.parent.mkdir(parents=True)
    shutil.copy(tmp_path / "ca.pem", target)
    system = in_mount_namespace(f"mount --bind {tmp_path}/etc /etc")
    loaded = [*system, "env", *(f"{name}={value}" for name, value in modules.items())]
    unset = dict.fromkeys(["SSL_CERT_FILE", "SSL_CERT_DIR"])
    result = ebwatch.run("doctor", "--send-test", "--webhook", https.url, prefix=loaded, env=unset)
    assert len(https.requests) == int(is_trusted), result
    assert ("not trusted" in result.stdout + result.stderr) != is_trusted


def test_apprise_is_inside(ebwatch, modules, webhook):
    ebwatch.run("doctor", "--send-test", "--webhook", f"json://127.0.0.1:{webhook.port}/hook", env=modules)
    assert len(webhook.requests) == 1


@pytest.mark.bundle_long
def test_gdb_gets_the_callers_environment(ebwatch, easybuild, terminal, modules, tmp_path):
    recorder = tmp_path / "bin/gdb"
    recorder.parent.mkdir()
    recorder.write_text(
        f"#!/bin/sh\n/bin/cp /proc/$$/environ {tmp_path}/part && /bin/mv {tmp_path}/part {tmp_path}/seen\n"
    )
    recorder.chmod(0o755)
    build = start_hang(easybuild, "5")
    given = {"PATH": str(recorder.parent), "TERM": "xterm", "XDG_STATE_HOME": str(tmp_path), **modules}
    only = ["env", "-i", *(f"{name}={value}" for name, value in given.items())]
    screen = terminal.start(ebwatch.argv("--pid", build.pid, "--stall-after", "2s", prefix=only))
    screen.wait_for_text("STALLED")
    screen.keys("g")
    screen.wait_for_text("gdb stops")
    screen.keys("y")
    assert environment_in(build.wait_for_file(tmp_path / "seen")) == given


def agents_environment(owner):
    (agent,) = [one for one in owned_processes(owner) if one.cmdline()[-3:] == ["-m", "ebwatch", "agent"]]
    return agent.environ()


def test_the_agent_starts_by_ssh(sshd, ebwatch, easybuild, modules, process_owner):
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in modules.items())
    (sshd.home / ".bashrc").write_text(exports)
    build = start_hang(easybuild, "5")
    watcher = ebwatch.start("--json", "--host", "node01", "--pid", build.pid, "--stall-after", "3s")
    assert_names_the_hang(watcher.wait_for_event("stalled")["build"])
    assert modules.items() <= agents_environment(process_owner).items()


def test_the_agent_starts_in_a_slurm_job(slurm, ebwatch, easybuild, tmp_path, process_owner):
    build = easybuild.prepare("5", minitorch.COMMAND, minitorch.files(), python="3.6")
    job = slurm.submit(f"--wrap={shlex.join(build.argv)}", env=build.env, cwd=build.cwd)
    build.wait_for_file(minitorch.HANG_MARKER)
    watcher = ebwatch.start("--json", "--slurm", "--stall-after", "3s", env=foreign_python(tmp_path))
    stalled = watcher.wait_for_event("stalled")["build"]
    assert_names_the_hang(stalled)
    assert stalled["job"]["id"] == job
    assert "PYTHONHOME" in agents_environment(process_owner)
