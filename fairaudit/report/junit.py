"""JUnit XML: a suite for each rule, and a case for each group."""

from xml.etree import ElementTree

from fairaudit.estimate.catalog import (
    ADJUSTED_ODDS_RATIO,
    EXPOSURE_RATIO,
    INDIVIDUAL_RULES,
    METRICS,
    Index,
)
from fairaudit.gate.rules import UNKNOWN_RULE
from fairaudit.report.page import printable
from fairaudit.results.audit import Finding, Gate, Report

# By the title of each test case: the element that is added to it, and its message.
Results = dict[str, tuple[str, str] | None]


def to_junit(report: Report) -> str:
    root = ElementTree.Element("testsuites", name="fairaudit")
    gate = report.gate
    rules = [rule.name for rule in gate.rules]
    rules += [gap.rule for gap in (*gate.violations, *gate.within_chance)]
    rules += [check.rule for check in gate.not_judged]
    suites = {rule: _results(report, rule) for rule in dict.fromkeys(rules)}
    if getattr(report, "chosen", "") is None:
        suites["mitigation"] = {"model": ("failure", "No model was chosen.")}
    for name, results in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", name=name)
        for title, result in results.items():
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=printable(title))
            if result:
                message = printable(result[1])
                named = {} if result[0] == "system-out" else {"message": message}
                ElementTree.SubElement(case, result[0], named).text = message
    for element in (*root, root):
        for count, tag in (
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ):
            element.set(count, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _results(report: Report, rule: str) -> Results:
    gate, results = report.gate, Results()
    audits = report.gated_audits
    several = len({audit.name for audit in audits}) > 1

    def title(audit: str, attribute: str, group: str | None) -> str:
        where = f"{audit}, {attribute}" if several else attribute
        return where if group is None else f"{where}: {group}"

    unjudged = [check for check in gate.not_judged if check.rule == rule]
    for audit in audits:
        if any(check.group is None and audit.holds(check) for check in unjudged):
            continue
        if (rule == EXPOSURE_RATIO) != (audit.kind == "exposure"):
            continue
        if isinstance(METRICS.get(rule), Index):
            if len(audit.attributes) == 1:
                results[title(audit.name, audit.attribute, None)] = None
        elif rule == ADJUSTED_ODDS_RATIO and len(audit.attributes) > 1:
            continue
        elif rule not in (*INDIVIDUAL_RULES, UNKNOWN_RULE):
            known = (group.name for group in audit.groups if group.role != "unknown")
            results |= {title(audit.name, audit.attribute, name): None for name in known}
    for check in unjudged:
        is_at_fault = check.weakens and gate.status == "weak_pass" and not gate.passed
        tag = "error" if check.blocking else "failure" if is_at_fault else "skipped"
        results[title(check.audit, check.attribute, check.group)] = (tag, check.reason)
    passing = *gate.within_bound, *gate.not_ruled_out, *gate.inherited
    for finding in (*passing, *gate.within_chance, *gate.violations):
        if finding.rule == rule:
            results[title(finding.audit, finding.attribute, finding.group)] = _result(finding, gate)
    return results or {"everyone": None}


def _result(finding: Finding, gate: Gate) -> tuple[str, str]:
    """A finding's element and message. An inconclusive one fails unless the run passes."""
    if finding.inconclusive:
        return "skipped" if gate.passed else "failure", f"Inconclusive: {finding.message}"
    if gate.status == "weak_pass" and finding.margin is not None:
        why = "A much wider gap is not ruled out."
        return "system-out" if gate.passed else "failure", f"{why} {finding.message}"
    return "failure" if finding in gate.violations else "system-out", finding.message
