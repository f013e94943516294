from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from ebwatch.model import Build, Job, Package, RunEstimate
from ebwatch.tui.package_tree import NodeKey, PackageTree
from tests.tui.fixtures import LARGE, PACKAGES, QUIET_STACK, STACK, dashboard, in_event_loop, update_of

STATES = st.sampled_from(["succeeded", "skipped", "running", "failed", "blocked", "pending"])
NAMES = st.sampled_from("abcdefghijkl")
PLANS = st.lists(st.builds(Package, NAMES, STATES, st.lists(NAMES).map(tuple)), unique_by=lambda one: one.name)


@given(PLANS, st.dictionaries(st.builds(NodeKey, NAMES, st.booleans()), st.booleans()))
def test_each_package_is_in_the_tree_once_and_only_finished_ones_fold_by_themselves(packages, opened):
    tree = PackageTree(packages)
    found = [one.name for node in tree.nodes(opened) for one in (node.package, *node.folded) if one]
    assert sorted(found) == sorted(one.name for one in packages)
    assert {one.state for node in tree.nodes({}) for one in node.folded} <= {"succeeded", "skipped"}


@in_event_loop
async def test_branches_fold_and_a_package_opens_with_its_own_log():
    async with dashboard(update_of(STACK)) as screen:
        await screen.sees("6 of 11 done · 1 failed · 2 blocked")
        await screen.press("tab")
        assert screen.row("❯").split()[3:8] == ["PyTorch/1.0-foss-2023a", "3h", "43m", "5h", "20m"]
        await screen.press("k", "enter")
        await screen.sees("✓ Ninja/", "✓ PyYAML/1.0-foss-2023a ▸")
        await screen.press("left", "home", "j", "enter")
        await screen.sees("sched.h", "peak memory 3 GiB", "cores 16", "✗ build", "the log of x264")
        await screen.press("enter")
        await screen.sees("FOLLOWING", "the log of x264")
        await screen.press("escape", "escape")
        assert "x264" in screen.row("❯")
        await screen.press("e")
        assert [screen.y(f" {one.name}  ") for one in PACKAGES[:8]] == list(range(5, 13))


@in_event_loop
async def test_the_stack_takes_the_place_of_an_empty_progress_box():
    async with dashboard(update_of(QUIET_STACK), LARGE) as screen:
        assert screen.y("─ Stack") == screen.y("─ Activity")
        assert "Progress" not in screen.text()


@in_event_loop
async def test_a_second_that_passes_changes_nothing_in_the_stack():
    async with dashboard(update_of(STACK), LARGE) as screen:
        before = screen.rows()[3:]
        later = tuple(replace(one, seconds=one.seconds + 1) if one.state == "running" else one for one in PACKAGES)
        times = {"run_seconds": STACK.run_seconds + 1, "run_estimate": RunEstimate(6279), "silent_for": 3.0}
        screen.watcher.publish(update_of(replace(STACK, packages=later, **times)))
        await screen.sees("silent for 3s")
        assert screen.rows()[3:] == before


@in_event_loop
async def test_a_time_that_leaves_packages_out_says_so():
    async with dashboard(update_of(replace(STACK, run_estimate=RunEstimate(600, 2)))) as screen:
        await screen.sees("over 10m left")
        await screen.pilot.resize_terminal(*LARGE)
        await screen.sees("about 10m left, and 2 packages with no history")


@in_event_loop
async def test_the_cursor_follows_the_work_along_a_chain_of_a_thousand():
    def at(now):
        states = ["succeeded"] * now + ["running"] + ["pending"] * (999 - now)
        chain = tuple(Package(f"p{n}/1", state, (f"p{n - 1}/1",)) for n, state in enumerate(states))
        return update_of(replace(STACK, packages=chain))

    async with dashboard(at(3)) as screen:
        await screen.press("e")
        assert "p3/1" in screen.row("❯")
        screen.watcher.publish(at(700))
        await screen.sees("700 of 1,000 done", "with 699 more packages")
        assert "p700/1" in screen.row("❯")


@in_event_loop
async def test_slurm_jobs_are_one_stack_and_a_package_leads_to_its_job():
    packages = (
        Package("base/1", "failed", job="11", error="no such header"),
        Package("other/1", "running", job="12"),
        Package("top/1", "blocked", ("base/1", "other/1"), job="13", held_up_by="base/1"),
    )
    jobs = [
        Build(f"job-{one.job}", easyconfig=one.name, state=state, job=Job(one.job), command=f"make {one.job}")
        for one, state in zip(packages, ("failed", "running", "pending"))
    ]
    async with dashboard(update_of(*(replace(job, packages=packages, stack="11") for job in jobs))) as screen:
        await screen.press("o")
        await screen.sees("1 of 1 · 1 running", "3 jobs")
        await screen.press("enter")
        await screen.sees("$ make 12")
        await screen.press("e", "home", "enter")
        await screen.sees("$ make 11")
        await screen.press("escape", "enter")
        await screen.sees("─ Package", "no such header")


@in_event_loop
async def test_the_command_that_resumes_the_run_is_copied_whole():
    resume = "eb top.eb --robot " + "--some-option " * 40
    async with dashboard(update_of(replace(STACK, state="failed", resume=resume))) as screen:
        await screen.press("e", "C")
        assert screen.app.clipboard == resume


@in_event_loop
async def test_the_package_of_a_stalled_build_is_never_called_running():
    async with dashboard(update_of(replace(STACK, state="stalled"))) as screen:
        await screen.press("e")
        await screen.sees("tree or list")
        assert "RUNNING" not in screen.text() and screen.text().count("STALLED") == 2
