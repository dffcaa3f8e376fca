"""A fitted estimator as plain numbers or a native booster, which any release can load."""

from importlib.metadata import version
from typing import Any

import numpy as np
from msgspec import structs

from fairaudit.errors import InputError
from fairaudit.models.arrays import Floats, Ints
from fairaudit.models.boosters import LIBRARIES, fitted_booster, library_of
from fairaudit.models.features.frames import as_matrix, dense
from fairaudit.models.scorers import Booster, Linear, MatrixModel, predict_table
from fairaudit.models.trees import LEAF, Tree, Trees

BOOSTING = "HistGradientBoostingClassifier"
_FORESTS = ("RandomForestClassifier", "ExtraTreesClassifier", "DecisionTreeClassifier")
_LOGISTIC = ("LogisticRegression", "LogisticRegressionCV")
_CHECKED_ROWS = 50  # A misread model differs on almost every row.
_ROUNDING = 1e-5  # XGBoost adds in float32.


def sklearn_kind(model: Any) -> str:
    """The class name of a scikit-learn estimator, or "" for any other, such as a subclass."""
    return type(model).__name__ if library_of(model) == "sklearn" else ""


def is_trees(model: Any) -> bool:
    return sklearn_kind(model) in (*_FORESTS, BOOSTING) or library_of(model) in LIBRARIES


def has_plain_form(model: Any) -> bool:
    return is_trees(model) or sklearn_kind(model) in _LOGISTIC


def plain_model(model: Any, table: Any, flipped: bool, is_encoded: bool) -> MatrixModel | None:
    """The model of the favorable class, or None where its settings leave it no plain form.

    `table` is what it was fitted on. `flipped` says that the favorable class is its first.
    A model of the user's own columns keeps its splits, so that it decides new rows as theirs does.
    """
    kind = sklearn_kind(model)
    plain: MatrixModel | None
    if library_of(model) in LIBRARIES:
        native = fitted_booster(model, table, exact=not is_encoded)
        if native is None or (flipped and not native.has_plain_trees):
            return None
        plain = Booster(native.negated() if flipped else native)
    else:
        if not has_plain_form(model) or (plain := _of_sklearn(model, table, is_encoded)) is None:
            return None
        plain = _negated(plain) if flipped else plain
    first = table[:_CHECKED_ROWS]
    expected = model.predict_proba(first)[:, 0 if flipped else 1]
    if np.allclose(predict_table(plain, first), expected, atol=_ROUNDING):
        return plain
    if kind:
        raise _unreadable(kind)
    return None


def _of_sklearn(model: Any, table: Any, is_encoded: bool) -> Linear | Trees | None:
    kind = sklearn_kind(model)
    if kind in _LOGISTIC:
        # Up to scikit-learn 1.7, multi_class="multinomial" gave two classes another formula.
        if model.get_params().get("multi_class") == "multinomial":
            return None
        return Linear(model.coef_[0].tolist(), model.intercept_.item())
    if kind == BOOSTING:
        if (plain := _plain_boosting(model, table)) is None:
            return None
        if is_encoded:
            _move_splits_off_values(plain, dense(as_matrix(table)))
    else:
        members = [model] if kind == "DecisionTreeClassifier" else model.estimators_
        plain = Trees([_plain_tree(member.tree_) for member in members], "mean")
    if is_encoded:  # Such a matrix has no NaN.
        return structs.replace(
            plain, trees=[structs.replace(t, missing_left=[]) for t in plain.trees]
        )
    return plain


def _negated(plain: Linear | Trees) -> Linear | Trees:
    """The same model, of the other class."""
    if isinstance(plain, Linear):
        return Linear([-slope for slope in plain.slopes], -plain.intercept)
    whole = 1.0 if plain.combine == "mean" else 0.0
    trees = [structs.replace(t, value=[whole - value for value in t.value]) for t in plain.trees]
    return Trees(trees, plain.combine, -plain.offset)


def _plain_tree(tree: Any) -> Tree:
    probability = tree.value[:, 0, 1] / tree.value[:, 0].sum(axis=1)
    parts = tree.feature, tree.threshold, tree.children_left, tree.children_right, probability
    return _tree_of(parts, tree.missing_go_to_left, tree.n_node_samples)


def _tree_of(parts: tuple[Any, ...], missing_left: Ints, cover: Ints) -> Tree:
    # A split of blanks from all numbers has an infinite threshold, which JSON cannot hold.
    feature, threshold, left, right, value = (np.nan_to_num(part).tolist() for part in parts)
    at_nodes = [node for node in np.flatnonzero(missing_left).tolist() if left[node] != LEAF]
    return Tree(feature, threshold, left, right, value, at_nodes, {}, cover=cover.tolist())


def _plain_boosting(model: Any, table: Any) -> Trees | None:
    """Read the trees from scikit-learn's private attributes. If those change, the run stops."""
    try:
        stages = []
        for [predictor] in model._predictors:
            nodes = predictor.nodes
            left = np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(int))
            right = np.where(nodes["is_leaf"], LEAF, nodes["right"].astype(int))
            parts = nodes["feature_idx"], nodes["num_threshold"], left, right, nodes["value"]
            stages.append(_tree_of(parts, nodes["missing_go_to_left"], nodes["count"]))
        plain = Trees(stages, "logits", model._baseline_prediction.item())
        if model.is_categorical_ is None or _read_levels(plain, model, table):
            return plain
        return None
    except (AttributeError, ValueError, LookupError) as error:
        raise _unreadable(BOOSTING) from error


def _read_levels(plain: Trees, model: Any, table: Any) -> bool:
    """Fill in the splits on categories. False unless each is a column of the dtype "category".

    The model puts those columns first, numbers their levels anew, and takes others as missing.
    """
    is_category = [str(dtype) == "category" for dtype in getattr(table, "dtypes", [])]
    if is_category != list(model.is_categorical_):
        return False
    order = np.argsort(~model.is_categorical_, kind="stable").tolist()
    seen = model._preprocessor.named_transformers_["encoder"].categories_
    numbering = [{level: number for number, level in enumerate(known)} for known in seen]
    levels = [table.dtypes.iloc[index].categories for index in order[: len(seen)]]
    for tree, [predictor] in zip(plain.trees, model._predictors, strict=True):
        for node in np.flatnonzero(predictor.nodes["is_categorical"]).tolist():
            words = predictor.raw_left_cat_bitsets[predictor.nodes["bitset_idx"][node]]
            bits = np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")
            numbers = numbering[tree.feature[node]]
            tree.left_levels[node] = [
                code
                for code, level in enumerate(levels[tree.feature[node]])
                if (bits[numbers[level]] if level in numbers else node in tree.missing_left)
            ]
        tree.feature[:] = [order[feature] for feature in tree.feature]
    return True


def _move_splits_off_values(boosted: Trees, matrix: Floats) -> None:
    """Move each split that lies on a person's value halfway to the next. Rows divide alike."""
    columns = [np.sort(column[~np.isnan(column)]) for column in matrix.T.astype(float, order="C")]
    for tree in boosted.trees:
        for node in np.flatnonzero(np.array(tree.left) != LEAF):
            values = columns[tree.feature[node]]
            above = np.searchsorted(values, tree.threshold[node], side="right")
            if 0 < above < len(values) and values[above - 1] == tree.threshold[node]:
                tree.threshold[node] = float(values[above - 1] + values[above]) / 2


def _unreadable(kind: str) -> InputError:
    return InputError(
        f"fairaudit cannot read a {kind} from scikit-learn {version('scikit-learn')}. Upgrade "
        "fairaudit, or install an earlier scikit-learn."
    )
