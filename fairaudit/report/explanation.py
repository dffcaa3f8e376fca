"""An explanation: the ranked findings, then each part's figures."""

from fairaudit.report.closing import add_checks, add_closing
from fairaudit.report.figures import UNDEFINED, interval_text, value_text
from fairaudit.report.page import Page, more_text
from fairaudit.report.verdict import add_verdict
from fairaudit.results.audit import Estimate
from fairaudit.results.explanation import Consistency, Effect, Explanation, Gap, Proxy
from fairaudit.wording import amount_interval, listing, percent, points, quoted, versus

# What fits on a screen; --all and the saved formats show the rest.
_MOST_FINDINGS, _MOST_PROXIES, _MOST_PATHS = 7, 6, 4


def write_explanation(page: Page, explanation: Explanation) -> None:
    every = page.is_long
    if explanation.gate is not None:
        add_verdict(page, explanation.gate)
        page.gap()
    for gap in explanation.gaps:
        page.paragraph(gap_sentences(gap, explanation))
    add_checks(page, explanation.notes)
    page.heading("Findings, largest first, with 95% intervals")
    for number, finding in enumerate(explanation.findings[: None if every else _MOST_FINDINGS], 1):
        page.paragraph(finding.text, f"{number:3}. ")
    if not explanation.findings:
        page.paragraph("Nothing stands out beyond chance.", "  ")
    _add_proxies(page, explanation, every)
    _add_sections(page, explanation, every)
    add_closing(page, explanation)


def gap_sentences(gap: Gap, explanation: Explanation, is_brief: bool = False) -> str:
    """The gap at equal controls, if there are any, and then the raw gap."""
    spec, raw = explanation.provenance.spec, points(gap.difference)
    what = "favorable decisions" if explanation.outcome == "prediction" else "favorable labels"
    if explanation.outcome == "amount":
        is_error = explanation.decision.metric == "mean_error_difference"
        what = "the mean error" if is_error else "the mean amount"
        raw = amount_interval(gap.difference)
    who = versus(gap.attribute, gap.group, gap.reference)
    if is_brief or not (adjusted := gap.adjusted):
        return f"The {'raw gap' if spec.get('controls') else 'gap'} in {what} for {who} is {raw}."
    measure = f"gap in {what}"
    if adjusted.value is None:
        figure = f"not known, as {adjusted.reason}"
    elif gap.adjusted_metric == "adjusted_odds_ratio":
        measure = f"odds ratio of {what}"
        figure = f"{value_text(adjusted)} ({interval_text(adjusted)}), where 1 is no gap"
    elif explanation.outcome == "amount":
        in_logs = spec["amount"].get("scale") == "log"
        figure = amount_interval(adjusted) + (" in logs" if in_logs else "")
    else:
        figure = points(adjusted)
    return (
        f"At equal {listing(spec['controls'])}, the {measure} for {who} is {figure}. "
        f"The raw gap, with nothing held equal, is {raw}."
    )


def _add_sections(page: Page, explanation: Explanation, every: bool) -> None:
    """The parts that read as sentences, each with its assumptions."""

    def add(title: str, *sentences: str) -> None:
        page.heading(title)
        for sentence in sentences:
            page.paragraph(sentence, "  ")

    if explanation.consistency:
        add("Consistency", *_consistency(explanation.consistency))
    if test := explanation.flip_test:
        lines = []
        if test.blind_to:
            lines.append(f"The model never reads {listing(test.blind_to)}, so nothing flips there.")
        lines += [
            f"{flip.attribute} {quoted(flip.group)} to {quoted(flip.to)}: "
            f"{percent(flip.changed.value or 0)} change."
            for flip in test.flips
        ]
        add("Flip test", *lines, test.assumptions)
    if effects := explanation.effects:
        lines = list(map(_effect_sentence, effects))
        add("Effect of the group, at equal features", *lines, effects[0].assumptions)
    if graph := explanation.graph:
        shown = graph.paths[: None if every else _MOST_PATHS]
        lines = [
            " -> ".join(path.nodes) + ("" if path.certain else " (possible)") for path in shown
        ]
        lines += more_text(len(graph.paths) - len(shown), "more", "more")
        add("Causal paths", *(lines or ["None was found."]), graph.assumptions)
    if any(finding.part == "label bias" for finding in explanation.findings):
        add("What label bias assumes", explanation.label_bias[0].assumptions)
    if skipped := explanation.skipped:
        add("Not run", *(f"{skip.part.capitalize()}: {skip.reason}." for skip in skipped))


def _effect_sentence(effect: Effect) -> str:
    who = versus(effect.attribute, effect.group, effect.reference)
    if effect.effect.reason:
        return f"{who}: withheld, as {effect.effect.reason}."
    return f"{who}: {points(effect.effect)}; {percent(effect.trimmed, 0)} trimmed for overlap."


def _add_proxies(page: Page, explanation: Explanation, every: bool) -> None:
    if explanation.reconstruction:
        page.heading("Proxies")
        sentences = (
            f"Together the features rebuild {rebuilt.attribute} with an AUC of "
            f"{rebuilt.auc.value:.2f} ({interval_text(rebuilt.auc, 2)}); 0.5 is chance."
            for rebuilt in explanation.reconstruction
        )
        page.paragraph(" ".join(sentences), "  ")
    if explanation.proxies:
        rows = [["Feature", "Proxy for", "AUC alone", "Gap if shuffled", "Gap if dropped"]]
        for proxy in explanation.proxies[: None if every else _MOST_PROXIES]:
            gaps = (_gap_change(proxy, e) for e in (proxy.gap_carried, proxy.gap_lost_if_dropped))
            rows.append([proxy.feature, proxy.attribute[:20], f"{proxy.auc.value:.2f}", *gaps])
        page.table(rows)
        page.chart("proxies", explanation)


def _consistency(consistency: Consistency) -> list[str]:
    corrected = {
        "none": "",
        "offsets": ", after the spec's offsets",
        "quantiles": ", by ranks within groups",
    }
    lines = [
        f"{consistency.value:.3f} ({consistency.low:.3f} to {consistency.high:.3f}) among "
        f"{consistency.neighbours} nearest neighbours{corrected[consistency.correction]}; 1 means "
        "that alike people fare alike."
    ]
    for pair in consistency.pairs:
        values = "; ".join(f"{name} {a} / {b}" for name, (a, b) in (pair.values or {}).items())
        lines.append(
            f"Rows {pair.favorable_row} (favorable) and {pair.unfavorable_row} (not) are alike"
            + (f": {values}." if values else ".")
        )
    return lines


def _gap_change(proxy: Proxy, lost: Estimate | None) -> str:
    """In points, such as '1.9 wider'."""
    if not lost or lost.value is None or proxy.model_gap is None:
        return UNDEFINED
    change = proxy.gap_change(lost)
    return change if change in ("same", "reversed") else f"{100 * abs(lost.value):.1f} {change}"
