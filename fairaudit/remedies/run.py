"""A whole remedy: the audit, then a plan or a review, and the list of people."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from msgspec import structs

from fairaudit.audit.assessment import Assessment
from fairaudit.errors import InputError
from fairaudit.io.outputs import Output
from fairaudit.io.source import Source
from fairaudit.io.writing import last_columns_are, table_output
from fairaudit.remedies import plan, review
from fairaudit.remedies.fitted_gaps import distinct
from fairaudit.remedies.wanted import Wanted, wanted_gaps
from fairaudit.results.audit import Report
from fairaudit.results.remedy import RemedyReport
from fairaudit.spec.model import Spec
from fairaudit.wording import CHECK, counted, listing, quoted, whom

_FURTHER_ROUNDS = 2


class Remedied(NamedTuple):
    report: RemedyReport
    batches: Callable[[bool], Iterator[pa.RecordBatch]]  # Takes whether they are for a text file.


def list_output(out: Path) -> Output:
    """The list, which may replace an earlier one that nobody has added columns to."""
    output = table_output(out, "an earlier output of remedy", plan.ADDED)
    return output._replace(
        is_earlier=lambda path: output.is_earlier(path) or last_columns_are(path, review.ADDED)
    )


def refuse_unfit(source: Source, spec: Spec) -> None:
    """Before any work."""
    amount, keys = spec.amount, spec.remedy
    if source.is_distributed:
        raise InputError("remedy runs on one machine. Write the frame to Parquet, and name that.")
    if spec.is_summary or spec.ranking:
        raise InputError(
            "remedy needs a row for each person, with an amount or a decision. Ask for the rows "
            "behind a summary table. For a ranking, give who is in the top k as --prediction."
        )
    if not spec.controls:
        raise InputError(
            "remedy compares people who are alike, so it needs the columns that may rightly make "
            "a difference. Name them with --controls A,B, or under controls in the spec."
        )
    if not amount:
        if keys.budget is not None or keys.max_raise is not None or keys.base:
            raise InputError(
                "budget, max_raise and base are for an amount. For decisions, remedy lists cases "
                "and changes nothing. Leave them out, or name the pay or price with --amount."
            )
    elif amount.beside:
        raise InputError("remedy works on one amount. Pick one with --amount COLUMN.")
    elif amount.actual or amount.scale == "logged":
        raise InputError(
            "remedy adjusts what people get or pay, and neither a model's predictions nor "
            "logarithms. Name the amount itself with --amount, and use --scale log if need be."
        )
    elif keys.match:
        raise InputError("match pairs decisions. For an amount, name those columns under controls.")
    for name in filter(None, [keys.id, keys.base, *keys.match]):
        source.column(name)


def remedy_source(source: Source, spec: Spec, measure: plan.Measure) -> Remedied:
    before, result = measure(spec)
    if before.gate.status == "not_judged":
        raise InputError(f"Nothing can be remedied without a verdict. {before.gate.verdict}")
    wanted = wanted_gaps(result, before.gate)
    if not spec.amount:
        cases = review.DecisionRemedy(source, result, wanted)
        found = cases.review()
        summary = f"{counted(found.cases, 'case')} to review. No decision was changed."
        fields = _with_notes(before, _unplanned_notes(cases.unplanned))
        return Remedied(RemedyReport(**fields, summary=summary, review=found), cases.batches)

    _refuse_estimated_groups(spec, wanted)
    if wanted:
        raises, after = _plan(spec, result, wanted, measure)
    else:
        raises, after = plan.AmountRemedy(result, []), before
    made = raises.plan()
    hint = "" if wanted else " To close a gap that the audit does not fail, name its --group."
    summary = f"No amount is adjusted.{hint}"
    if made.adjusted:
        cost = f"{made.cost:,.2f} {made.basis}".strip() if made.cost else "withheld"
        whose = f"for {counted(made.adjusted, 'person', 'people')}"
        whose = f"in {counted(made.adjusted, 'row')}" if raises.repeats_people else whose
        summary = f"The plan adjusts {quoted(spec.amount.column)} {whose}. Its cost is {cost}."
    gone = (note for note in before.notes if note.startswith(CHECK) and note not in after.notes)
    checks = [f"{CHECK}Before the plan: {note.removeprefix(CHECK)}" for note in gone]
    fields = _with_notes(after, [*checks, *raises.cautions(), *_unplanned_notes(raises.unplanned)])
    return Remedied(
        RemedyReport(**fields, summary=summary, before=before, plan=made), raises.batches
    )


def _plan(
    spec: Spec, result: Assessment, wanted: list[Wanted], measure: plan.Measure
) -> tuple[plan.AmountRemedy, Report]:
    """With the audit afterwards. A gap that the raises open is closed too, if the money lasts."""
    raises = plan.AmountRemedy(result, wanted)
    after, found = raises.audit_after(measure)
    for _ in range(_FURTHER_ROUNDS):
        more = distinct([*wanted, *found])
        if more == distinct(wanted) or not raises.is_within_budget:
            break
        # The first audit's rows have been freed.
        wider = plan.AmountRemedy(measure(spec)[1], more)
        if not wider.is_within_budget:
            break
        raises, wanted, (after, found) = wider, more, wider.audit_after(measure)
    return raises, after


def _with_notes(report: Report, notes: list[str]) -> dict[str, Any]:
    return structs.asdict(report) | {"notes": [*report.notes, *notes]}


def _unplanned_notes(gaps: list[Wanted]) -> list[str]:
    names = dict.fromkeys(f"{whom(gap.attribute, gap.group, str)} in {gap.audit}" for gap in gaps)
    why = "since the audit has no fit that compares them at equal controls"
    return [f"{CHECK}Nothing is listed for {listing(names)}, {why}."] if gaps else []


def _refuse_estimated_groups(spec: Spec, wanted: list[Wanted]) -> None:
    for name in (gap.attribute for gap in wanted if gap.attribute in spec.estimated):
        raise InputError(
            f"Money goes to people, and {quoted(name)} is known only as probabilities. Ask people "
            "for their group, and name that column with --protected."
        )
