"""The first page of a joined document, for a reader who will see no other."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, zip_longest
from math import ceil

from fairaudit.estimate.catalog import ADJUSTED_ODDS_RATIO, SCREENS
from fairaudit.gate import units
from fairaudit.gate.comparable import unknown_share
from fairaudit.gate.rules import UNKNOWN_RULE
from fairaudit.gate.sentences import is_wide, worst_first
from fairaudit.report.closing import OF_PAIRS
from fairaudit.report.explanation import gap_sentences
from fairaudit.report.figures import interval_text
from fairaudit.report.page import Page, Style
from fairaudit.report.verdict import STYLES, rule_title
from fairaudit.results.audit import Audit, Finding, Report
from fairaudit.results.comparison import ChangeReport
from fairaudit.results.explanation import Explanation
from fairaudit.results.joined import Part
from fairaudit.results.mitigation import MitigationReport
from fairaudit.results.remedy import RemedyReport
from fairaudit.wording import CHECK, counted, group_text, percent, quoted, status_text, whom

Whom = tuple[str, str | None]  # An attribute, and one of its groups.

# What a printed page has room for, beside its title, facts, headings and signature.
_LINES, _LETTERS_A_LINE = 36, 85
_MORE_IN_SMALL_TYPE = 12
_MOST_NAMES, _FEWEST_LIMITS = 4, 3
_UNKNOWN_THAT_MATTERS = 0.05
_SERIES = {"cut": "grades", "class": "classes", "top": "ranking", "exposure": "ranking"}
_SCREEN = (
    "These tests are statistical screens, and no legal finding. They cannot show why a gap arose, "
    "whether it is justified, or harm to people who are not in the data. Beyond chance "
    "means that luck alone would give such a gap in under 5% of audits."
)


def title_of(part: Part) -> str:
    if isinstance(part, ChangeReport):
        return "Change between two audits"
    if isinstance(part, Explanation):
        return "Where the gap comes from"
    if isinstance(part, MitigationReport):
        return "Search for a fairer model"
    if isinstance(part, RemedyReport):
        return part.title
    first = part.audits[0]
    if first.kind or part.funnel:
        return f"Audit of the {'funnel' if part.funnel else _SERIES[first.kind or 'cut']}"
    return f"Audit of {_few([*dict.fromkeys(a.name for a in part.gated_audits)]) or 'the outcome'}"


def write_summary(page: Page, parts: Sequence[Part]) -> None:
    """The verdicts always stand. The limits, and then the groups' sizes, fill what room is left."""
    whom = list(map(_on_whom, parts))
    once = [
        text if whom.index(text) == index else f"As in part {whom.index(text) + 1}."
        for index, text in enumerate(whom)
    ]
    tested = [
        f"{title_of(part)}. {text} {_how(part)}" for part, text in zip(parts, once, strict=True)
    ]
    results = list(map(_result, parts))
    limits = _limits_in_turn(parts)
    room = _LINES - sum(map(_lines, tested)) - sum(_lines(text) + 1 for text, *_ in results)
    if room < sum(_lines(text) for _, text in limits[:_FEWEST_LIMITS]):
        page.is_crowded, room = True, room + _MORE_IN_SMALL_TYPE
    ends = accumulate(_lines(text) for _, text in limits)
    shown = page.first(limits, max(sum(end <= room for end in ends), _FEWEST_LIMITS))
    sizes = [" ".join(_sizes(part)) for part in parts]
    if sum(map(_lines, sizes)) + sum(_lines(text) for _, text in limits) <= room:
        tested = [f"{text} {size}".strip() for text, size in zip(tested, sizes, strict=True)]

    page.heading("What was tested, and on whom")
    for number, text in enumerate(tested, 1):
        page.paragraph(text, f"{number}. ")
    page.heading("What was found")
    for number, (text, status, style) in enumerate(results, 1):
        page.paragraph(text, f"{number}. {status}  " if status else f"{number}. ", style)
    page.heading("What the data could not show")
    for number, text in sorted(shown, key=lambda limit: limit[0]):
        page.paragraph(f"Part {number}: {text}" if parts[1:] else text, "- ")
    hidden = len(limits) - len(shown)
    page.paragraph(f"The parts that follow give {hidden:,} more. {_SCREEN}" if hidden else _SCREEN)
    page.signature(["Reviewed by", "Signature", "Date"])


def _lines(text: str) -> float:
    """That a paragraph takes in print, with the space after it."""
    return ceil(len(text) / _LETTERS_A_LINE) + 0.4


def _limits_in_turn(parts: Sequence[Part]) -> list[tuple[int, str]]:
    """Each part's gravest, and then each one's next. One that two parts share stands once."""
    each = ([(number, text) for text in _limits(part)] for number, part in enumerate(parts, 1))
    said: dict[str, int] = {}
    for number, text in filter(None, chain.from_iterable(zip_longest(*each))):
        said.setdefault(text, number)
    return [(number, text) for text, number in said.items()]


def _on_whom(part: Part) -> str:
    if isinstance(part, ChangeReport):
        return " ".join(part.notes[:1])
    spec, rows, data = part.provenance.spec, part.rows, part.provenance.data
    files = _few(data.files) if "join" in spec and data.files else data.name
    used = f"{rows.used:,} of the {rows.read:,}" if rows.left_out else f"All {rows.used:,}"
    within = f", and within each {_few(spec['strata'])}" if spec.get("strata") else ""
    return f"{used} rows of {files}, compared by {_few(list(spec['protected']))}{within}."


def _how(part: Part) -> str:
    if isinstance(part, MitigationReport):
        tried = counted(len(part.candidates) - 1, "alternative")
        return f"It tried {tried}, with {part.held_out_rows:,} rows held out to judge them."
    if not isinstance(part, Report):
        return "It weighs the file's other columns too." if isinstance(part, Explanation) else ""
    rules = _few([rule_title(rule.name).lower() for rule in part.gate.rules])
    controls = part.provenance.spec.get("controls")
    return f"Judged by the {rules}." + (f" The controls are {_few(controls)}." if controls else "")


def _sizes(part: Part) -> Iterator[str]:
    """How many people the largest groups have."""
    for name, audit in (
        list(_singles(part).items())[:_MOST_NAMES] if isinstance(part, Report) else ()
    ):
        groups = sorted(audit.groups, key=lambda group: (group.role == "unknown", -group.n))
        yield f"By {name}: {_few([f'{g.name} ({g.persons or g.n:,})' for g in groups])}."


def _result(part: Part) -> tuple[str, str, Style | None]:
    """What was found, with its status and the style of that."""
    if isinstance(part, Explanation):
        widest = sorted(part.gaps, key=lambda gap: -abs(gap.difference.value or 0))
        said = [gap_sentences(gap, part, is_brief=True) for gap in widest[:1]]
        said += [finding.text for finding in part.findings[:1]] or ["No cause stands out."]
        return " ".join(said), "", None
    if isinstance(part, ChangeReport):
        return (part.verdict, "PASSED", "good") if part.passed else (part.verdict, "FAILED", "bad")
    gate, said = part.gate, [part.gate.verdict]
    if isinstance(part, MitigationReport):
        if not part.chosen:
            return " ".join(part.summary[:1]), "NO MODEL", "bad"
        said.insert(0, f"This is about the model that was chosen, {quoted(part.chosen)}.")
    if isinstance(part, RemedyReport):
        said.insert(0, f"{part.summary} Once it is carried out:" if part.plan else part.summary)
    said += _at_equal_controls(part)
    failing = list(dict.fromkeys(map(_whom, worst_first(gate.violations))))
    if others := [whom for whom in failing[1:] if whom[0] in _singles(part)]:
        said.append(f"It also fails for {_groups(others)}.")
    return " ".join(said), status_text(gate.status), STYLES[gate.status]


def _at_equal_controls(report: Report) -> Iterator[str]:
    """Beside a raw gap in rates, which a reader might take to allow for the controls."""
    for gap in worst_first(report.gate.open_gaps)[:1]:
        if gap.rule in SCREENS and report.provenance.spec.get("controls"):
            yield "That figure holds nothing equal."
            audit = report.audit(gap.attribute, name=gap.audit)
            groups = (
                g for g in audit.groups if (g.name, audit.reference) == (gap.group, gap.reference)
            )
            for odds in filter(None, (group.metrics.get(ADJUSTED_ODDS_RATIO) for group in groups)):
                if odds.value is not None and not gap.within:
                    yield (
                        f"At equal controls, the odds ratio of {audit.wording[0]} is "
                        f"{odds.value:.2f} ({interval_text(odds, 2)})."
                    )


def _limits(part: Part) -> Iterator[str]:
    """The gravest first."""
    if isinstance(part, Report):
        yield from [OF_PAIRS] * part.decision.is_matched
        yield from _unknown_groups(part)
        yield from _open_questions(part)
    if not isinstance(part, ChangeReport):
        yield from (note.removeprefix(CHECK) for note in part.notes if note.startswith(CHECK))


def _open_questions(report: Report) -> Iterator[str]:
    gate, failing = report.gate, set(map(_whom, report.gate.violations))
    if report.schema_version < 3 and gate.passed:
        yield f"Version {report.provenance.version} did not test how sure a pass is."
    unsure, thin = (
        [g for g in worst_first(gaps) if _whom(g) not in failing and g.rule != UNKNOWN_RULE]
        for gaps in (gate.open_gaps, gate.not_ruled_out)
    )
    if gate.inherited:
        known = _groups(map(_whom, worst_first(gate.inherited)))
        yield f"The gap for {known} is beyond its bound, though no worse than the incumbent's."
    if unsure:
        yield f"The gap for {_groups(map(_whom, unsure))} is beyond its bound, but could be chance."
    if thin:
        rule, first = rule_title(thin[0].rule).lower(), thin[0]
        figure = f"is {units.figure_text(first)}" if is_wide(first) else ""
        yield (
            f"The data is too thin to clear {_groups(map(_whom, thin))}. The {rule} of "
            f"{quoted(first.group)} {figure or f'could be {units.margin_text(first)}'}."
        )
    checks = (check for check in gate.not_judged if check.weakens or check.blocking)
    yield from (f"Not judged, by {check.attribute}: {check.reason}." for check in checks)
    groups = ((name, g) for name, audit in _singles(report).items() for g in audit.groups)
    if small := [(name, g.name) for name, g in groups if g.small and g.role != "unknown"]:
        yield f"There are too few people to clear {_groups(small)}."


def _unknown_groups(report: Report) -> Iterator[str]:
    shares = {name: unknown_share(audit).value for name, audit in _singles(report).items()}
    unknown = [f"{n} for {percent(s, 0)}" for n, s in shares.items() if s >= _UNKNOWN_THAT_MATTERS]
    if unknown:
        yield f"The data does not give {_few(unknown)} of the people."


def _singles(report: Report) -> dict[str, Audit]:
    """The first audit of each single attribute."""
    singles: dict[str, Audit] = {}
    for audit in (audit for audit in report.gated_audits if len(audit.attributes) == 1):
        singles.setdefault(audit.attribute, audit)
    return singles


def _whom(finding: Finding) -> Whom:
    return finding.attribute, finding.group


def _groups(groups: Iterable[Whom]) -> str:
    """Such as "race 'A', 'B' and sex 'F'"."""
    names, before = [], ""
    for attribute, group in dict.fromkeys(groups):
        name = whom(attribute, group) if group else attribute
        names.append(group_text(group) if group and attribute == before else name)
        before = attribute
    return _few(names)


def _few(names: Sequence[str]) -> str:
    """Such as "a, b and c", or "a, b, c and 9 more"."""
    if len(names) > _MOST_NAMES:
        names = [*names[: _MOST_NAMES - 1], f"{len(names) - _MOST_NAMES + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
