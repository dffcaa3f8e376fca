"""An explanation's figures in plain words, the largest first. Only what is beyond chance."""

from collections.abc import Iterator
from functools import partial

from fairaudit.estimate.significance import ALPHA
from fairaudit.explanation.proxies import strength
from fairaudit.results.audit import Estimate
from fairaudit.results.explanation import Explanation, Insight, Proxy
from fairaudit.wording import conditions_text, percent, points, quoted, spoken, versus

_MOST_OF_A_KIND = 3  # So that one part cannot fill the list. Each part's section has the rest.
_SMALLEST = 0.005  # A gap under half a point is not worth a sentence.
# Findings that bear on outcomes only in part, such as a gap in who is recorded, rank lower.
_INDIRECT = 0.25


def ranked_findings(explanation: Explanation) -> list[Insight]:
    kinds = (_label_bias, _effects, _flips, _proxies, _subgroups, _sampling, _consistency)
    by_size = partial(sorted, key=lambda insight: -insight.size)
    return by_size(one for kind in kinds for one in by_size(kind(explanation))[:_MOST_OF_A_KIND])


def _label_bias(explanation: Explanation) -> Iterator[Insight]:
    for bias in explanation.label_bias:
        need, label = bias.construct_gap, bias.label_gap
        if _is_significant(need, len(explanation.label_bias)) and need.value:
            text = (
                f"At equal {quoted(bias.score)}, {bias.attribute} {quoted(bias.group)} has "
                f"{abs(need.value):.3g} {'more' if need.value > 0 else 'less'} "
                f"{quoted(bias.construct)} "
                f"than {quoted(bias.reference)} ({need.low:.3g} to {need.high:.3g})."
            )
            if label.value is not None:
                text += (
                    f" At equal {quoted(bias.construct)}, the gap in favorable labels is "
                    f"{points(label)}."
                )
            yield Insight("label bias", abs(label.value or 0), text)


def _effects(explanation: Explanation) -> Iterator[Insight]:
    for effect in explanation.effects:
        size = abs(effect.effect.value or 0)
        if size > _SMALLEST and _is_significant(effect.effect, len(explanation.effects)):
            who = versus(effect.attribute, effect.group, effect.reference)
            text = (
                f"Among people with the same features, {who} still makes a gap of "
                f"{points(effect.effect)}: a direct effect, or a factor that the data lacks."
            )
            yield Insight("treatment effect", size, text)


def _flips(explanation: Explanation) -> Iterator[Insight]:
    for flip in explanation.flip_test.flips if explanation.flip_test else []:
        if flip.changed.value:
            text = (
                f"Changing only {flip.attribute} from {quoted(flip.group)} to {quoted(flip.to)} "
                f"changes {percent(flip.changed.value)} of the model's decisions "
                f"({flip.changed.low:.1%} to {flip.changed.high:.1%}): {percent(flip.gained)} for "
                f"the better, {percent(flip.lost)} for the worse."
            )
            yield Insight("flip test", flip.changed.value, text)


def _proxies(explanation: Explanation) -> Iterator[Insight]:
    leading = {proxy.attribute: proxy for proxy in reversed(explanation.proxies)}
    gap = "raw gap" if explanation.provenance.spec.get("controls") else "gap"
    for proxy in explanation.proxies:
        carried, lost = proxy.gap_carried, proxy.gap_lost_if_dropped
        leads = proxy is leading[proxy.attribute]
        size = abs(carried.value or 0) if carried and _is_significant(carried, 1) else 0.0
        if carried and lost and (leads or size > _SMALLEST):
            how = f"AUC {proxy.auc.value:.2f}, {proxy.auc.low:.2f} to {proxy.auc.high:.2f}"
            if (proxy.auc_lost.value or 0) > (proxy.auc.value or 0) - 0.5:
                how = f"with other features; it adds {proxy.auc_lost.value:.2f} to their AUC"
            text = (
                f"{quoted(proxy.feature)} is {'the strongest' if leads else 'a'} proxy for "
                f"{proxy.attribute} ({how}). A model of the outcome has a {gap} of "
                f"{100 * (proxy.model_gap or 0):z.1f} points. Shuffling this feature "
                f"{_change(proxy, carried)}. Retraining without it {_change(proxy, lost)}."
            )
            yield Insight("proxy", max(size, leads * _INDIRECT * strength(proxy)), text)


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
    for subgroup in explanation.subgroups:
        text = (
            f"People with {conditions_text(subgroup.conditions)} ({percent(subgroup.share)} of "
            f"all) have a favorable rate of {percent(subgroup.rate)}, against "
            f"{percent(subgroup.others_rate)} for other groups there. The "
            f"{raw}{spoken(subgroup.metric)} is {points(subgroup.gap)}, and "
            f"{100 * subgroup.gap_elsewhere:z.1f} elsewhere."
        )
        size = abs(subgroup.gap.value or 0)
        # Rank by how far the gap exceeds the one elsewhere, and a little by the subgroup's size.
        excess = max(size - abs(subgroup.gap_elsewhere), _INDIRECT * size)
        yield Insight("subgroup", excess * subgroup.share**0.25, text)


def _sampling(explanation: Explanation) -> Iterator[Insight]:
    for group in explanation.representation:
        share = group.share
        if share.value is not None and group.population > (share.high or 1):
            text = (
                f"People with {group.attribute} {quoted(group.group)} are {percent(share.value)} "
                f"of the data ({share.low:.1%} to {share.high:.1%}), but "
                f"{percent(group.population)} of the population."
            )
            yield Insight("sampling", _INDIRECT * (group.population - share.value), text)
    for gaps in explanation.missingness:
        text = (
            f"{quoted(gaps.column)} is missing for {percent(gaps.share)} of people with "
            f"{gaps.attribute} {quoted(gaps.group)} and {percent(gaps.others_share)} of others, a "
            f"gap of {points(gaps.difference)}."
        )
        yield Insight("missing values", _INDIRECT * (gaps.share - gaps.others_share), text)


def _consistency(explanation: Explanation) -> Iterator[Insight]:
    consistency = explanation.consistency
    if consistency and consistency.uncorrected > consistency.high:
        text = (
            f"Consistency among alike people is {consistency.uncorrected:.3f} on the features as "
            f"recorded, and {consistency.value:.3f} ({consistency.low:.3f} to "
            f"{consistency.high:.3f}) once they are corrected for the group."
        )
        yield Insight("consistency", consistency.uncorrected - consistency.value, text)


def _is_significant(estimate: Estimate, comparisons: int) -> bool:
    return estimate.p_value is not None and estimate.p_value * comparisons < ALPHA
