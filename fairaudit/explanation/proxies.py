"""Features that give a protected attribute away, and how much of the gap runs through them."""

from collections import Counter
from dataclasses import replace
from functools import cache, partial

import numpy as np
from msgspec import structs

from fairaudit.estimate.influence import Linearised, auc, mean
from fairaudit.estimate.significance import ALPHA
from fairaudit.explanation.binning import binned
from fairaudit.explanation.context import CannotRunError, ExplainContext, Pair
from fairaudit.models.arrays import Floats, Ints
from fairaudit.models.features.encoding import FeatureMatrix
from fairaudit.models.learners import Learner
from fairaudit.models.scorers import Scorer
from fairaudit.models.threads import in_parallel, once
from fairaudit.models.trees import LEAF, Trees
from fairaudit.results.audit import Estimate
from fairaudit.results.explanation import Proxy, Reconstruction

_ROWS = 40_000  # The held-out third then gives an AUC to about 0.01.
_MOST_GROUPS = 4  # To tell apart. Each costs a model fit.
_FEWEST_MEMBERS = 10  # Among both training and held-out rows, or an AUC is mostly noise.
_SHUFFLED_FEATURES = 15  # Those that the trees use most; the rest hardly move the AUC.
_TRACED_PROXIES = 6  # Each costs a model fit.
_WEAKEST = 0.02  # In AUC. Large files make smaller gains significant, but not important.
_SMOOTHING_ROWS = 10  # Pulls a rare bin's share of the group toward the overall share.


def find_proxies(context: ExplainContext) -> tuple[list[Reconstruction], list[Proxy]]:
    """How well all features predict each attribute, and each proxy, the strongest first."""
    finder = _ProxyFinder(context)
    results = [result for pair in context.widest_pairs if (result := finder.proxies_of(pair))]
    if not results:
        raise CannotRunError(f"it needs two groups of at least {3 * _FEWEST_MEMBERS} people")
    proxies = [proxy for _, listed in results for proxy in listed]
    return [whole for whole, _ in results], sorted(proxies, key=strength, reverse=True)


def strength(proxy: Proxy) -> float:
    """A proxy's AUC over chance, or what it adds to the other features' AUC if that is more."""
    return max((proxy.auc.value or 0) - 0.5, proxy.auc_lost.value or 0)


class _ProxyFinder:
    """Models are fitted on two thirds of the rows, and measured on the rest."""

    def __init__(self, context: ExplainContext) -> None:
        self._context = context
        rows = context.sample("proxies", _ROWS)
        self._people, self._favorable = context.people.take(rows), context.favorable[rows]
        self._held = context.folds(rows, 3) == 0
        design = context.feature_matrix(replace(self._people, label=np.zeros(len(rows), int)))
        self._training, self._unseen = design.take(~self._held), design.take(self._held)
        self._person = self._people.take(self._held).person
        self._learner = Learner.named("boosting", context.seed)
        self._weight = self._people.weight
        self._scores_without = cache(self._retrained_without)  # Attributes can share a proxy.

    def proxies_of(self, pair: Pair) -> tuple[Reconstruction, list[Proxy]] | None:
        """The proxies of the pair's attribute, or None if it lacks two large enough groups."""
        groups, held = self._people.groups[:, pair.column], self._held
        weight, names = self._weight * (groups >= 0), self._context.features
        large = [
            group
            for group, _ in Counter(groups[groups >= 0].tolist()).most_common(_MOST_GROUPS)
            if min(np.count_nonzero(groups[part] == group) for part in (held, ~held))
            >= _FEWEST_MEMBERS
        ]
        if len(large) < 2:
            return None
        if len(set(groups[groups >= 0])) > _MOST_GROUPS:
            self._context.limits.add(f"proxies tell apart only the {_MOST_GROUPS} largest groups")
        members = [groups == group for group in (large[1:] if groups.max() == 1 else large)]
        models = in_parallel(partial(self._fit, self._training, m * 1.0, weight) for m in members)

        def mean_auc(scores: list[Floats]) -> Linearised:
            each = [auc(s, m[held], weight[held]) for s, m in zip(scores, members, strict=True)]
            return Linearised(*(np.mean(part, axis=0) for part in zip(*each, strict=True)))

        def alone(name: str) -> Estimate:
            code = binned(self._people.columns[name]).codes
            sizes = np.bincount(code, weight / weight.mean() * ~held) + _SMOOTHING_ROWS
            lifts = (
                np.bincount(code, weight * ~held * (m - np.average(m, weights=weight * ~held)))
                for m in members
            )
            return mean_auc([(lift / sizes)[code[held]] for lift in lifts]).estimate(
                self._person, null=0.5
            )

        def lost(feature: int) -> Estimate:
            shuffled = self._shuffled(feature)
            remaining = mean_auc([model.predict_proba(shuffled) for model in models])
            return whole.minus(remaining).estimate(self._person)

        whole = mean_auc([model.predict_proba(self._unseen) for model in models])
        used = _most_used(models)
        losses = dict(zip(used, in_parallel(partial(lost, f) for f in used), strict=True))
        unused = Estimate(0.0, None, None, 1.0)
        every = [
            Proxy(name, pair.attribute, alone(name), losses.get(feature, unused), None, None)
            for feature, name in enumerate(names)
        ]
        real = sorted((p for p in every if _is_proxy(p, len(every))), key=strength, reverse=True)
        if len(real) > _TRACED_PROXIES:
            self._context.limits.add(
                f"the gap is traced through {_TRACED_PROXIES} proxies of each attribute"
            )
        traced = in_parallel(partial(self._traced, proxy, pair) for proxy in real[:_TRACED_PROXIES])
        return Reconstruction(
            pair.attribute, whole.estimate(self._person, null=0.5)
        ), traced + real[_TRACED_PROXIES:]

    def _traced(self, proxy: Proxy, pair: Pair) -> Proxy:
        """Add how a model's gap changes when the proxy is shuffled, and when it is dropped."""
        groups, weight = self._people.groups[self._held, pair.column], self._weight[self._held]
        if not ((groups == pair.group).any() and (groups == pair.reference).any()):
            return proxy

        def gap(scores: Floats) -> Linearised:
            ours, theirs = (
                mean(scores, weight * (groups == g)) for g in (pair.group, pair.reference)
            )
            return ours.minus(theirs)

        feature = self._context.features.index(proxy.feature)
        retrained, (model, scores) = self._scores_without(feature), self._outcome_model
        carried = gap(scores - model.predict_proba(self._shuffled(feature))).estimate(self._person)
        lost = gap(scores - retrained).estimate(self._person)
        return structs.replace(
            proxy, gap_carried=carried, gap_lost_if_dropped=lost, model_gap=gap(scores).value
        )

    @once
    def _outcome_model(self) -> tuple[Scorer, Floats]:
        """A model of the outcome, and its scores for the held-out rows."""
        model = self._fit(self._training, self._favorable * 1.0, self._weight)
        return model, model.predict_proba(self._unseen)

    def _retrained_without(self, feature: int) -> Floats:
        """The held-out scores of a model of the outcome that is trained without the feature."""
        design = _with_feature(self._training, feature, np.zeros(len(self._training), int))
        return self._fit(design, self._favorable * 1.0, self._weight).predict_proba(self._unseen)

    def _fit(self, design: FeatureMatrix, target: Floats, weight: Floats) -> Scorer:
        return self._learner.fit(design, target[~self._held], weight[~self._held])

    def _shuffled(self, feature: int) -> FeatureMatrix:
        order = np.random.default_rng(self._context.seed).permutation(len(self._unseen))
        return _with_feature(self._unseen, feature, order)


def _with_feature(design: FeatureMatrix, feature: int, from_rows: Ints) -> FeatureMatrix:
    """A copy in which one feature takes its values from other rows."""
    values, slots = design.values.copy(), design.slots.copy()
    values[:, feature], slots[:, feature] = values[from_rows, feature], slots[from_rows, feature]
    return replace(design, values=values, slots=slots)


def _most_used(models: list[Scorer]) -> list[int]:
    """The features that the trees split on most, weighting splits near a root highest."""
    uses: Counter[int] = Counter()
    for model in models:
        for tree in model.trees if isinstance(model, Trees) else []:
            weights = {0: 1024}
            for node, (feature, left, right) in enumerate(
                zip(tree.feature, tree.left, tree.right, strict=True)
            ):
                if left != LEAF:
                    uses[feature] += weights[node]
                    weights[left] = weights[right] = weights[node] // 2
    return [feature for feature, _ in uses.most_common(_SHUFFLED_FEATURES)]


def _is_proxy(proxy: Proxy, features: int) -> bool:
    gains = ((proxy.auc, 0.5), (proxy.auc_lost, 0.0))
    return any(
        (gain.value or 0) - null >= _WEAKEST and (gain.p_value or 0) * features < ALPHA
        for gain, null in gains
    )
