"""Paths from an attribute to the outcome, in a causal graph that is given or discovered."""

from collections import deque
from graphlib import CycleError, TopologicalSorter

import numpy as np

from fairaudit.errors import InputError
from fairaudit.estimate.significance import ALPHA
from fairaudit.explanation.binning import regressors
from fairaudit.explanation.context import CannotRunError, ExplainContext
from fairaudit.explanation.discovery import Dependence, discover
from fairaudit.models.columns import Categories
from fairaudit.results.explanation import CausalGraph, CausalPath, Effect
from fairaudit.values import name_key
from fairaudit.wording import listing, quoted

_ROWS = 20_000  # Enough to detect the weakest correlation that counts as an edge.
_MOST_FEATURES = 10  # Discovery's tests grow with the fifth power of this.
_MOST_PATHS = 20  # A dense graph has millions, which nobody could read.
_MOST_STEPS = 100_000  # Keeps the search for them under a second.
_GIVEN = "The graph is the spec's, and was not checked against the data."
_DISCOVERED = (
    "Discovery assumes that no common cause is unrecorded, that nothing causes the attribute and "
    f"that the outcome causes no feature. It uses the {_MOST_FEATURES} most related features, "
    "unweighted. Treat each path as a lead."
)

Graph = dict[str, list[str]]


def causal_paths(context: ExplainContext, effects: list[Effect]) -> CausalGraph:
    """The paths in the spec's graph, or else in a discovered one.

    A discovered direct edge is removed where `effects` shows no effect at equal features.
    """
    attributes = [attribute.name for attribute in context.people.attributes]
    if context.spec.explain.graph is not None:
        spec = context.spec
        outcomes = [role.column for role in (spec.prediction, spec.score, spec.label) if role]
        graph = _checked(spec.explain.graph or {}, attributes, outcomes)
        return CausalGraph("spec", _paths(context, graph, outcomes), _GIVEN)
    graph = _discovered(context)
    for attribute in attributes:
        # The effect's models see every feature and their interactions, which the tests do not.
        p_values = [e.effect.p_value for e in effects if e.attribute == attribute]
        if p_values and all(p is not None and p * len(p_values) > ALPHA / 5 for p in p_values):
            graph[attribute] = [n for n in graph.get(attribute, []) if n != context.outcome_name]
    return CausalGraph("discovered", _paths(context, graph, [context.outcome_name]), _DISCOVERED)


def _discovered(context: ExplainContext) -> Graph:
    context.need_features()
    rows = context.sample("causal graph", _ROWS, context.one_row_each)
    people = context.people.take(rows)
    roots = {
        attribute.name: regressors(Categories(groups + 2, ["", "", *attribute.groups]))
        for attribute, groups in zip(people.attributes, people.groups.T, strict=True)
    }
    outcome = regressors(context.favorable[rows] * 1.0)
    ends = np.hstack([*roots.values(), outcome])
    related = {n: ((regressors(people.columns[n]).T @ ends) ** 2).sum() for n in context.features}
    kept = sorted(related, key=lambda name: -related[name])[:_MOST_FEATURES]
    features = {name: regressors(people.columns[name]) for name in kept if related[name] > 0}
    variables = {**roots, **features, context.outcome_name: outcome}
    edges, names = discover(Dependence(list(variables.values())), len(roots)), list(variables)
    return {
        name: [names[b] for b in np.flatnonzero(effects)]
        for name, effects in zip(names, edges, strict=True)
    }


def _checked(given: Graph, attributes: list[str], outcomes: list[str]) -> Graph:
    """The spec's graph, with columns spelled as in the data. Other nodes may be unrecorded."""
    spelled = {name_key(name): name for name in (*attributes, *outcomes)}
    graph: Graph = {}
    for cause, effects in given.items():
        cause, *effects = (spelled.setdefault(name_key(name), name) for name in (cause, *effects))
        graph.setdefault(cause, []).extend(dict.fromkeys(effects))
    nodes = {*graph, *(effect for effects in graph.values() for effect in effects)}
    for needed in (attributes, outcomes):
        if nodes.isdisjoint(needed):
            raise InputError(f"explain.graph must hold one of {listing(needed)}. Add it.")
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        raise InputError(
            f"explain.graph has a cycle through {quoted(error.args[1][0])}. Remove an edge."
        ) from error
    return graph


def _paths(context: ExplainContext, graph: Graph, ends: list[str]) -> list[CausalPath]:
    """The shortest paths from an attribute to any of `ends`, the certain ones first."""
    starts, useful = [attribute.name for attribute in context.people.attributes], set(ends)
    while more := {node for node in graph if useful.intersection(graph[node])} - useful:
        useful |= more
    paths, queue = list[CausalPath](), deque(CausalPath([start], True) for start in starts)
    for _ in range(_MOST_STEPS):
        if not queue or len(paths) == _MOST_PATHS:
            break
        path = queue.popleft()
        if (last := path.nodes[-1]) in ends:
            paths.append(path)
            continue
        for node in graph.get(last, []):
            if node in useful and node not in path.nodes and len(queue) < _MOST_STEPS:
                certain = path.certain and last not in graph.get(node, [])
                queue.append(CausalPath([*path.nodes, node], certain))
    if queue:
        rule = (context.spec.gate.rules or {}).get("causal_paths")
        if rule and len(paths) <= rule.bound:
            raise CannotRunError(f"the search for paths stopped at {len(paths)}, within the bound")
        context.limits.add(f"the search for causal paths stopped at {len(paths)}")
    return sorted(paths, key=lambda path: not path.certain)
