from dataclasses import replace

from ebwatch.interface import Action
from ebwatch.model import HungTest
from tests.tui.fixtures import STALLED, dashboard, in_event_loop, update_of

HUNG = HungTest("test_tensorexpr", "test_multioutput", (58817, 58840), 52002, True, "The build can still pass.")


@in_event_loop
async def test_the_whole_test_or_one_process_is_ended_after_the_forecast():
    async with dashboard(update_of(replace(STALLED, diagnosis=replace(STALLED.diagnosis, hung_test=HUNG)))) as screen:
        await screen.press("x")
        await screen.sees("test_tensorexpr test_multioutput", "The build can still pass.", "58817, 58840")
        await screen.press("enter", "y", "x", "p")
        assert screen.watcher.actions == [Action("end-test", STALLED.id, 58817), Action("end", STALLED.id, 58817)]
