"""JUnit XML: a suite for each rule, and a case for each group."""

from xml.etree import ElementTree

from fairaudit.report.page import printable
from fairaudit.results.audit import Report, Rule
from fairaudit.stats.catalog import FOUR_FIFTHS, METRICS, Comparison

Case = tuple[str, str | None]  # An attribute, and a group of it or all of it.
Results = dict[Case, tuple[str, str] | None]  # The element that is added, and its message.


def to_junit(report: Report) -> str:
    root = ElementTree.Element("testsuites", name="fairaudit")
    suites = {rule.name: _results(report, rule) for rule in report.gate.rules}
    if getattr(report, "chosen", "") is None:
        suites["mitigation"] = {("model", None): ("failure", "No model was chosen.")}
    for name, results in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", name=name)
        for (attribute, group), result in results.items():
            title = printable(attribute if group is None else f"{attribute}: {group}")
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=title)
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


def _results(report: Report, rule: Rule) -> Results:
    gate, results = report.gate, Results()
    unjudged = [check for check in gate.not_judged if check.rule == rule.name]
    wholly = {check.attribute for check in unjudged if check.group is None}
    for audit in report.audits:
        if audit.outcome != gate.outcome or audit.attribute in wholly:
            continue
        if rule.name == FOUR_FIFTHS or isinstance(METRICS.get(rule.name), Comparison):
            results |= {
                (audit.attribute, g.name): None for g in audit.groups if g.role != "unknown"
            }
        elif len(audit.attributes) == 1 and rule.name in METRICS:
            results[audit.attribute, None] = None
    for check in unjudged:
        results[check.attribute, check.group] = (
            "error" if check.blocking else "skipped",
            check.reason,
        )
    for tag, findings in (("system-out", gate.within_chance), ("failure", gate.violations)):
        results |= {
            (f.attribute, f.group): (tag, f.message) for f in findings if f.rule == rule.name
        }
    return results or {("everyone", None): None}
