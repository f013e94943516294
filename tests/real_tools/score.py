"""Run the cases, and print for each what was expected and what ebwatch said."""

import argparse
import contextlib
import sys
import tempfile
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.real_tools.case import Case, all_cases
from tests.real_tools.run import check_real_time, check_short
from tests.real_tools.stretch import check_replay

_MOST_BURNING = 4
_ROW = "{:5} {:24} {:2} {:24} {:10} {:9} {:>6} {:>9}  {}"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.real_tools.score", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a case, or the path of a script (default: all cases)")
    parser.set_defaults(check=check_short)
    mode = parser.add_mutually_exclusive_group()
    for option, check, text in (
        ("--real-time", check_real_time, "use the default thresholds, and run each case for 19 minutes"),
        ("--replay", check_replay, "use the default thresholds on a short recording that is stretched over hours"),
    ):
        mode.add_argument(option, dest="check", action="store_const", const=check, help=text)
    parser.add_argument("--record", type=Path, metavar="DIR", help="keep each case's observations there")
    parser.add_argument("--jobs", type=int, metavar="N", help="cases at once (default: 2, or all with --real-time)")
    parser.add_argument("--verbose", action="store_true", help="print the diagnoses that are right too")
    arguments = parser.parse_args()
    if arguments.jobs is not None and arguments.jobs < 1:
        parser.error("--jobs must be 1 or more")
    cases = _choose(arguments.names, parser)
    if missing := sorted({package for case in cases for package in case.missing_packages()}):
        parser.error(f"packages are missing; run: apt-get install {' '.join(missing)}")
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.record:
            arguments.record.mkdir(parents=True, exist_ok=True)
        elif arguments.check is check_replay:
            arguments.record = Path(scratch)
        return _score(cases, arguments)


def _choose(names, parser):
    known = {case.name: case for case in all_cases()}
    for name in names:
        if name not in known and not Path(name).is_file():
            parser.error(f"there is no case {name}; choose from {', '.join(known)}")
    return [known.get(name) or Case.read(name) for name in names or known]


def _score(cases, arguments):
    burning = threading.Semaphore(_MOST_BURNING)

    def check(case):
        with burning if case.burns == "yes" else contextlib.nullcontext():
            return arguments.check(case, arguments.record and arguments.record / f"{case.name}.jsonl.gz")

    jobs = arguments.jobs or (len(cases) if arguments.check is check_real_time else 2)
    print(_ROW.format("", "case", "eb", "expected", "cause", "certainty", "alert", "diagnoses", "culprit"), flush=True)
    right = []
    with ThreadPoolExecutor(jobs, thread_name_prefix="case") as pool:
        for case, (outcome, mistakes) in zip(cases, pool.map(check, cases)):
            _print_case(case, outcome, mistakes, arguments.verbose)
            if not mistakes:
                right.append(case)
    healthy, healthy_right = (sum(case.is_healthy for case in some) for some in (cases, right))
    print(
        f"Right: {len(right)} of {len(cases)}. Hangs: {len(right) - healthy_right} of {len(cases) - healthy}. "
        f"Healthy builds: {healthy_right} of {healthy}."
    )
    return 0 if len(right) == len(cases) else 1


def _print_case(case, outcome, mistakes, verbose):
    said, details = ("-", "-", "-", 0, "-"), list(mistakes)
    if outcome.alerts:
        alert = outcome.alerts[0]
        culprit = " ".join(alert["command"].split())[:50]
        said = (alert["cause"], alert["certainty"], f"{alert['seconds']:.0f}s", len(outcome.diagnoses), culprit)
        if verbose or (mistakes and not case.is_healthy):
            details.append(textwrap.indent(alert["text"], "> "))
    print(_ROW.format("WRONG" if mistakes else "ok", case.name, case.easybuild, case.expect, *said))
    for detail in details:
        print(textwrap.indent(detail, " " * 8))
    sys.stdout.flush()


if __name__ == "__main__":
    sys.exit(main())
