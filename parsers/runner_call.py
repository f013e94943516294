"""How a build's command calls a test runner."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class RunnerCall:
    """Shell words, as the command has them. There are none if it calls the runner indirectly, as `make test` does."""

    program: tuple[str, ...] = ()  # up to the runner's name, such as `xvfb-run python -m pytest`
    arguments: tuple[str, ...] = ()
    has_saved_environment: bool = False  # the rerun gets all of the build's variables, from EasyBuild 5's env.sh
    in_test_directory: bool = False  # the rerun starts where the runner has said that it ran

    def options(self, *with_value: str, switches: tuple[str, ...] = ()) -> list[str]:
        """Those of the arguments that are one of these options, or its value."""
        attached = tuple(f"{name}=" if name.startswith("--") else name for name in with_value)
        return [
            word
            for before, word in zip(("", *self.arguments), self.arguments)
            if before in with_value or word in (*with_value, *switches) or word.startswith(attached)
        ]
