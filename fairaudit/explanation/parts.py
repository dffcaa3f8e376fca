"""Each part of an explanation, run once and only if asked for."""

from collections.abc import Callable
from typing import TypeVar

from fairaudit.explanation.consistency import measure_consistency
from fairaudit.explanation.context import CannotRunError, ExplainContext
from fairaudit.explanation.effects import treatment_effects
from fairaudit.explanation.flips import flip_test
from fairaudit.explanation.paths import causal_paths
from fairaudit.models.threads import once
from fairaudit.results.explanation import CausalGraph, Consistency, Effect, FlipTest

Result = TypeVar("Result")


class Parts:
    """Shares results between the report and the gate, and records what could not run."""

    def __init__(
        self, context: ExplainContext, progress: Callable[[str], None] = lambda _: None
    ) -> None:
        self.context = context
        self.skipped: dict[str, str] = {}
        self._progress = progress

    def run(self, name: str, part: Callable[[ExplainContext], Result]) -> Result | None:
        """The part's result, or None with the reason in `skipped`."""
        self._progress(f"Working on: {name}")
        try:
            return part(self.context)
        except CannotRunError as error:
            self.skipped[name] = str(error)
            return None

    @once
    def consistency(self) -> Consistency | None:
        return self.run("consistency", measure_consistency)

    @once
    def flip_test(self) -> FlipTest | None:
        return self.run("flip test", flip_test)

    @once
    def effects(self) -> list[Effect]:
        return self.run("treatment effect", treatment_effects) or []

    @once
    def graph(self) -> CausalGraph | None:
        given = self.context.spec.explain.graph is not None
        return self.run("causal graph", lambda s: causal_paths(s, [] if given else self.effects))
