"""Brings data, spec and flags together, guessing roles only where there is no spec."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec

from fairaudit.audit.assessment import Assessment
from fairaudit.decision.engine import individual_rules
from fairaudit.errors import InputError, MissingExtraError, UnsettledError
from fairaudit.gate.comparison import Check
from fairaudit.infer.amounts import refuse_amount_as_score
from fairaudit.infer.columns import LIKELY_NAMES, fitting, guess_roles
from fairaudit.infer.doubts import Guessed
from fairaudit.infer.histories import history_answers, read_history
from fairaudit.infer.layoffs import with_layoff_keys
from fairaudit.infer.race_ethnicity import with_race_ethnicity
from fairaudit.infer.resolve import read_roles
from fairaudit.infer.summary_names import refuse_summary_as_people
from fairaudit.io.listing import STANDARD_INPUT
from fairaudit.io.opening import DUCKDB, Data, Engine, Join, is_url, open_source
from fairaudit.io.outputs import Output, check_outputs
from fairaudit.io.source import ReadOptions, Source
from fairaudit.measuring import measure_source
from fairaudit.people.cells.ages import add_ages, age_rules
from fairaudit.presets import hmda, lending
from fairaudit.results.audit import Report
from fairaudit.spec.build import build_spec
from fairaudit.spec.document import DEFAULT_NAME, Document, read_document
from fairaudit.spec.flags import Flags
from fairaudit.spec.model import OUTCOME_KEYS, Spec
from fairaudit.spec.value_labels import numeric_columns, with_synonyms
from fairaudit.wording import quoted

if TYPE_CHECKING:
    from fairaudit.remedies.run import Remedied
    from fairaudit.results.explanation import Explanation
    from fairaudit.search.run import SearchResult

SpecLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Spec | Document

NO_FLAGS = Flags()


@dataclass(frozen=True)
class Job:
    source: Source
    spec: Spec
    document: Document
    notes: list[str]  # What was taken from where, when the user did not say.
    named_data: list[Path]  # The data's file, folder or glob; empty for a frame.
    guessed: Guessed | None = None  # None if there is a spec.

    @property
    def audit_data(self) -> Path | None:
        name = self.spec.mitigate.audit_data
        return self.document.locate(name) if name else None

    def measure(self) -> Report:
        return self._audit(self.spec)[0]

    def _audit(self, spec: Spec) -> tuple[Report, Assessment]:
        checks = self._individual_checks()
        return measure_source(self.source, spec, self.notes, checks, self.guessed)

    def remedy(
        self, out: Path | None, reports: Sequence[Output] = (), force: bool = False
    ) -> "Remedied":
        """Write the list of people to `out`. `reports` are the run's other outputs."""
        from fairaudit.io.writing import is_text, write_rows
        from fairaudit.remedies.run import list_output, refuse_unfit, remedy_source

        self._refuse_pairs("remedy")
        refuse_unfit(self.source, self.spec)
        check_outputs([*reports, *([list_output(out)] if out else [])], self.inputs(), force)
        remedied = remedy_source(self.source, self.spec, self._audit)
        if out:
            write_rows(out, self.source, remedied.batches(is_text(out)), private=True)
        return remedied

    def _individual_checks(self) -> Iterator[Check]:
        """Only a spec with such rules pays for loading the rows themselves."""
        if individual_rules(self.spec):
            self._refuse_all_but_one_decision("A rule on individuals")
            from fairaudit.explanation.parts import Parts
            from fairaudit.explanation.reading import read_context
            from fairaudit.explanation.rules import individual_checks

            context = read_context(self.source, self.spec, self._model(None)).context
            yield from individual_checks(Parts(context))

    def explain(
        self,
        model: Any = None,
        show_values: bool = False,
        progress: Callable[[str], None] = lambda _: None,
    ) -> "Explanation":
        self.refuse_unfit_outcome("explain")
        if self.spec.amount:
            from fairaudit.explanation.amounts import explain_amount

            return explain_amount(self.source, self.spec, self.notes, model)
        from fairaudit.explanation.run import explain_source

        job = self
        if self.spec.stages and not self.spec.is_summary:
            from fairaudit.outcomes.funnel import step_as_decision

            spec, note = step_as_decision(read_roles(self.source, self.spec))
            job = replace(self, spec=spec, notes=[*self.notes, note])
        model = self._model(model)

        def explain(spec: Spec) -> "Explanation":
            return explain_source(self.source, spec, job.notes, model, show_values, progress)

        if job.spec.estimated:
            from fairaudit.explanation.estimated import explain_estimated

            return explain_estimated(self.source, job.spec, job.notes, explain)
        return explain(job.spec)

    def mitigate(
        self,
        out: Path | None,
        estimator: Any = None,
        progress: Callable[[str], None] = lambda _: None,
        reports: Sequence[Output] = (),
        force: bool = False,
    ) -> "SearchResult":
        """Search, and save into the folder `out`. `reports` are the run's other outputs."""
        self.refuse_unfit_outcome("mitigate")
        from fairaudit.report.formats import report_output
        from fairaudit.search.delivery import REPORT_FILE, deliver, folder_outputs
        from fairaudit.search.run import mitigate_source

        if self.spec.prediction and self.spec.prediction.missing == "favorable":
            raise InputError(
                "A saved model cannot take a blank as a favorable decision. Fill the blanks of "
                f"{quoted(self.spec.prediction.column)} with a value of their own."
            )
        outputs = list(reports)
        if out:
            outputs.append(report_output(out / REPORT_FILE, "json"))
            outputs += folder_outputs(out, self.source, self.spec)
        check_outputs(outputs, self.inputs(), force)
        outcome = mitigate_source(
            self.source, self.spec, self.audit_data, estimator, self.notes, progress, bool(out)
        )
        if not out:
            return outcome
        progress(f"Writing {out}")
        return replace(outcome, report=deliver(outcome, self.source, out, self.inputs()))

    def refuse_unfit_outcome(self, command: str) -> None:
        """For `explain`, which also takes an amount or a funnel's step, or for `mitigate`."""
        spec = self.spec
        self._refuse_pairs(command)
        if spec.amount and command == "mitigate":
            raise InputError(
                "mitigate serves yes/no outcomes, and this outcome is an amount. For an amount, "
                "measure gives the cost of closing the gap, and explain shows where it comes from."
            )
        if spec.amount and spec.amount.beside:
            raise InputError("explain works on one amount. Pick one with --amount COLUMN.")
        if not (command == "explain" and spec.stages and not spec.is_summary):
            self._refuse_all_but_one_decision(command)

    def _refuse_pairs(self, command: str) -> None:
        if self.spec.pair_column:
            raise InputError(
                f"{command} is for real people's rows, and with pair these are test cases whose "
                "only difference is the group. Audit them with measure."
            )

    def _refuse_all_but_one_decision(self, command: str) -> None:
        if self.spec.is_summary:
            raise InputError(
                f"{command} needs a row for each person, with what is known about them, and this "
                "is a summary table. Ask for the applications that it was counted from."
            )
        if self.spec.stages:
            raise InputError(
                f"{command} works on one decision, and a funnel has several. Take the step that "
                "measure names: keep those who reached it, with --keep, and give the tool's score "
                "or decision there as --score or --prediction. Either takes the place of stages."
            )
        if ranking := self.spec.ranking:
            raise InputError(
                f"{command} works on a yes/no decision, and not on a ranking. Add a column that "
                "says whether each row is in the top k of its list, and give that as --prediction "
                f"in place of the ranking by {quoted(ranking.column)}."
            )
        if levels := self.spec.levels:
            raise InputError(
                f"{command} works on a yes/no decision, and {quoted(levels.column)} has "
                f"{'an order' if levels.order else 'classes'}. Pick the cut or class that matters "
                "with --favorable VALUE, repeated for each value that is good for the person."
            )
        if self.spec.is_side_by_side:
            raise InputError(
                f"{command} works on one decision, and several are named. Pick one with "
                "--prediction COLUMN or --threshold NUMBER."
            )

    def _model(self, given: Any) -> Any:
        if given is None:
            given = self._spec_model
        if not isinstance(given, str | os.PathLike):
            return given
        from fairaudit.models.serving.saved import load_model

        return load_model(given)

    def inputs(self, model: str | None = None) -> list[Path]:
        """Every file, folder and glob that the run may read, with the `model` that a flag names."""
        paths = [*self.named_data, *self.source.files, self.document.path, self.audit_data]
        if self.spec.join and self.spec.join.data:
            paths.append(self.document.locate(self.spec.join.data))
        if folder := model or self._spec_model:
            from fairaudit.models.serving.saved import model_path

            paths.append(model_path(folder))
        return [path for path in paths if path]

    @property
    def _spec_model(self) -> Path | None:
        name = self.spec.explain.model
        return self.document.locate(name) if name else None


def as_document(spec: SpecLike) -> Document:
    if isinstance(spec, Document):
        return spec
    if isinstance(spec, Spec):
        return Document(msgspec.to_builtins(spec))
    if isinstance(spec, Mapping):
        return Document(dict(spec))
    if isinstance(spec, str | os.PathLike):
        return read_document(Path(spec))
    raise InputError(f"A spec must be a path or a mapping, not a {type(spec).__name__}.")


def default_spec(data: "Data | None") -> Path | None:
    """fairaudit.yaml beside the data, or else in the working folder."""
    folders = [Path(data).parent] if isinstance(data, str | os.PathLike) else []
    paths = [folder / DEFAULT_NAME for folder in [*folders, Path()]]
    return next(filter(os.path.isfile, paths), None)


@contextmanager
def open_job(
    data: "Data | None", spec: SpecLike | None, flags: Flags = NO_FLAGS, engine: Engine = DUCKDB
) -> Iterator[Job]:
    default = default_spec(data) if spec is None else None
    notes = [f"The spec is {default}."] if default else []
    with ExitStack() as stack:
        try:
            job = stack.enter_context(_opened(data, default or spec, flags, engine, notes))
            if default and data is not None:
                for name in job.spec.outcome_columns:
                    job.source.column(name)  # Other data lacks these, and is refused here.
        except InputError as error:
            if not default or data is None or isinstance(error, MissingExtraError):
                raise
            error.args = (
                f"{error} This run took {default} as its spec. If that is meant for other data, "
                "move it, or name the right one with --config.",
            )
            raise
        yield job


@contextmanager
def _opened(
    data: "Data | None", spec: SpecLike | None, flags: Flags, engine: Engine, notes: list[str]
) -> Iterator[Job]:
    written = Document() if spec is None else as_document(spec)

    def with_flags(source: Source | None) -> tuple[Document, Spec]:
        """Flags are read twice: to learn how to open the data, then beside its column names."""
        document = replace(written, values=dict(written.values))
        columns = source.names if source else []
        flags.name_columns(document, columns)
        if source and not names_roles:
            notes.extend(hmda.choose_review(source, document, flags))
        if lending.is_lending(document):
            notes.extend(lending.complete(source, document, flags))
            return document, build_spec(document)
        if source and not names_roles:
            notes.extend(hmda.fill_roles(source, hmda.register_fields(source), document))
            try:
                notes.extend(guess_roles(source, document.values))
            except UnsettledError as error:
                if document.values.get("protected") and error.is_first:  # It is about the outcome.
                    error.answers = (*history_answers(source), *error.answers)
                raise
        flags.describe_columns(document, columns, partial(fitting, source) if source else None)
        return document, build_spec(document)

    has_outcome = any(getattr(flags, key) for key in (*OUTCOME_KEYS, "counts"))
    names_roles = spec is not None or (flags.protected and has_outcome) or flags.counts
    known = with_flags(None)[1] if names_roles else None
    if data is None:
        if not (known and known.data):
            raise InputError("No data was given. Name a file, or set data in the spec.")
        data = (
            known.data
            if known.data == STANDARD_INPUT or is_url(known.data)
            else written.locate(known.data)
        )
    options = options_without_spec(flags)
    if known:
        options = ReadOptions(
            known.role_columns, known.encoding, known.columns, known.sheet, numeric_columns(known)
        )
    join = _join(known, written) if known else join_without_spec(flags)
    with open_source(data, options, join, engine) as source:
        document, final = with_flags(source)
        if register := hmda.register_fields(source, final.preset == "lending"):
            final, taken = hmda.fill_codes(source, register, final)
            notes.extend(taken)
        refuse_amount_as_score(document, final)
        refuse_summary_as_people(source, final)
        final = with_layoff_keys(source, final)
        source.refuse_merged(final.outcome_columns)
        if final.stages and final.stages.application_columns:
            source, final = read_history(source, final)
        if not final.mitigate.audit_data:
            add_ages(source, age_rules(final))
            final = with_race_ethnicity(source, final)
            for name in [*final.unknown, *final.known]:
                source.column(name)  # A misspelt name would leave its codes counted.
        named = [Path(data)] if isinstance(data, str | os.PathLike) else []
        synonyms = {
            column.name: dict(column.synonyms) for column in source.columns if column.synonyms
        }
        guessed = (
            Guessed(not (flags.protected or flags.counts), not has_outcome)
            if spec is None
            else None
        )
        if final.preset == "layoff" and not guessed:  # A pass must not rest on leaving age out.
            guessed = Guessed(not flags.protected, False)
        yield Job(source, with_synonyms(final, synonyms), document, notes, named, guessed)


def _join(spec: Spec, document: Document) -> Join | None:
    if not (other := spec.join):
        return None
    path = document.locate(other.data) if other.data else None
    return Join(path, other.id, other.their_id or other.id, other.sheet)


def join_without_spec(flags: Flags) -> Join | None:
    """What the flags --join, --join-sheet and --join-id ask for."""
    if not (keys := flags.join_keys):
        return None
    if "id" not in keys or not (flags.join or flags.join_sheet):
        raise InputError("A join needs --join FILE or --join-sheet NAME, and --join-id COLUMN.")
    path = Path(keys["data"]) if flags.join else None
    return Join(path, keys["id"], keys.get("their_id", keys["id"]), flags.join_sheet)


def options_without_spec(flags: Flags) -> ReadOptions:
    expected = [*LIKELY_NAMES, *(flags.protected or []), *filter(None, [flags.born])]
    return ReadOptions(expected, flags.encoding, flags.column_names, flags.sheet)
