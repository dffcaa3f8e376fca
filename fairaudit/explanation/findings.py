"""An explanation's figures in plain words, the largest first. Only what is beyond chance."""

from collections.abc import Iterator

from fairaudit.estimate.significance import ALPHA
from fairaudit.explanation.proxies import strength
from fairaudit.results.audit import Estimate
from fairaudit.results.explanation import Explanation, Insight, Proxy
from fairaudit.wording import conditions_text, percent, points, quoted, spoken

_MOST_OF_A_KIND = 3  # So that one part cannot fill the list. Each part's section has the rest.
_SMALLEST = 0.005  # A gap under half a point is not worth a sentence.
# Findings that bear on outcomes only in part, such as a gap in who is recorded, rank lower.
_INDIRECT = 0.25


def ranked_findings(explanation: Explanation) -> list[Insight]:
    kinds = (_label_bias, _effects, _flips, _proxies, _subgroups, _sampling, _consistency)
    found = [
        insight
        for kind in kinds
        for insight in sorted(kind(explanation), key=lambda own: -own.size)[:_MOST_OF_A_KIND]
    ]
    return sorted(found, key=lambda insight: -insight.size)


def _label_bias(explanation: Explanation) -> Iterator[Insight]:
    for own in explanation.label_bias:
        need, label = own.construct_gap, own.label_gap
        if _is_significant(need, len(explanation.label_bias)) and need.value:
            text = (
                f"At equal {quoted(own.score)}, {own.attribute} {quoted(own.group)} has "
                f"{abs(need.value):.3g} {'more' if need.value > 0 else 'less'} "
                f"{quoted(own.construct)} "
                f"than {quoted(own.reference)} ({need.low:.3g} to {need.high:.3g})."
            )
            if label.value is not None:
                text += (
                    f" At equal {quoted(own.construct)}, the gap in favorable labels is "
                    f"{points(label)}."
                )
            yield Insight("label bias", abs(label.value or 0), text)


def _effects(explanation: Explanation) -> Iterator[Insight]:
    for own in explanation.effects:
        size = abs(own.effect.value or 0)
        if size > _SMALLEST and _is_significant(own.effect, len(explanation.effects)):
            text = (
                f"Among people with the same features, {own.attribute} {quoted(own.group)} "
                f"against {quoted(own.reference)} still makes a gap of {points(own.effect)}: a "
                "direct effect, or a factor that the data lacks."
            )
            yield Insight("treatment effect", size, text)


def _flips(explanation: Explanation) -> Iterator[Insight]:
    for own in explanation.flip_test.flips if explanation.flip_test else []:
        if own.changed.value:
            text = (
                f"Changing only {own.attribute} from {quoted(own.group)} to {quoted(own.to)} "
                f"changes {percent(own.changed.value)} of the model's decisions "
                f"({own.changed.low:.1%} to {own.changed.high:.1%}): {percent(own.gained)} for "
                f"the better, {percent(own.lost)} for the worse."
            )
            yield Insight("flip test", own.changed.value, text)


def _proxies(explanation: Explanation) -> Iterator[Insight]:
    leading = {proxy.attribute: proxy for proxy in reversed(explanation.proxies)}
    gap = "raw gap" if explanation.provenance.spec.get("controls") else "gap"
    for own in explanation.proxies:
        carried, lost = own.gap_carried, own.gap_lost_if_dropped
        leads = own is leading[own.attribute]
        size = abs(carried.value or 0) if carried and _is_significant(carried, 1) else 0.0
        if carried and lost and (leads or size > _SMALLEST):
            how = f"AUC {own.auc.value:.2f}, {own.auc.low:.2f} to {own.auc.high:.2f}"
            if (own.auc_lost.value or 0) > (own.auc.value or 0) - 0.5:
                how = f"with other features; it adds {own.auc_lost.value:.2f} to their AUC"
            text = (
                f"{quoted(own.feature)} is {'the strongest' if leads else 'a'} proxy for "
                f"{own.attribute} ({how}). A model of the outcome has a {gap} of "
                f"{100 * (own.model_gap or 0):z.1f} points. Shuffling this feature "
                f"{_change(own, carried)}. Retraining without it {_change(own, lost)}."
            )
            yield Insight("proxy", max(size, leads * _INDIRECT * strength(own)), text)


def _change(proxy: Proxy, lost: Estimate) -> str:
    """What losing this much does to the model's gap, in words that say which way it goes."""
    before, change = proxy.model_gap or 0.0, lost.value or 0.0
    after = Estimate(before - change, before - (lost.high or 0), before - (lost.low or 0))
    phrases = {
        "same": "leaves the gap about the same, at",
        "reversed": "reverses the gap, to",
        "wider": f"widens the gap by {100 * abs(change):.1f} points, to",
        "narrower": f"narrows the gap by {100 * abs(change):.1f} points, to",
    }
    return f"{phrases[proxy.gap_change(lost)]} {points(after)}"


def _subgroups(explanation: Explanation) -> Iterator[Insight]:
    raw = "raw " if explanation.provenance.spec.get("controls") else ""
    for own in explanation.subgroups:
        text = (
            f"People with {conditions_text(own.conditions)} ({percent(own.share)} of all) have a "
            f"favorable rate of {percent(own.rate)}, against {percent(own.others_rate)} for "
            f"other groups there. The {raw}{spoken(own.metric)} is {points(own.gap)}, and "
            f"{100 * own.gap_elsewhere:z.1f} elsewhere."
        )
        size = abs(own.gap.value or 0)
        # Rank by how far the gap exceeds the one elsewhere, and a little by the subgroup's size.
        excess = max(size - abs(own.gap_elsewhere), _INDIRECT * size)
        yield Insight("subgroup", excess * own.share**0.25, text)


def _sampling(explanation: Explanation) -> Iterator[Insight]:
    for own in explanation.representation:
        share = own.share
        if share.value is not None and own.population > (share.high or 1):
            text = (
                f"People with {own.attribute} {quoted(own.group)} are {percent(share.value)} of "
                f"the data ({share.low:.1%} to {share.high:.1%}), but {percent(own.population)} "
                "of the population."
            )
            yield Insight("sampling", _INDIRECT * (own.population - share.value), text)
    for gaps in explanation.missingness:
        text = (
            f"{quoted(gaps.column)} is missing for {percent(gaps.share)} of people with "
            f"{gaps.attribute} {quoted(gaps.group)} and {percent(gaps.others_share)} of others, a "
            f"gap of {points(gaps.difference)}."
        )
        yield Insight("missing values", _INDIRECT * (gaps.share - gaps.others_share), text)


def _consistency(explanation: Explanation) -> Iterator[Insight]:
    own = explanation.consistency
    if own and own.uncorrected > own.high:
        text = (
            f"Consistency among alike people is {own.uncorrected:.3f} on the features as recorded, "
            f"and {own.value:.3f} ({own.low:.3f} to {own.high:.3f}) once they are corrected for "
            "the group."
        )
        yield Insight("consistency", own.uncorrected - own.value, text)


def _is_significant(estimate: Estimate, comparisons: int) -> bool:
    return estimate.p_value is not None and estimate.p_value * comparisons < ALPHA
