"""Fitted LightGBM and XGBoost models, kept in their libraries' own formats.

Both libraries trust a model file, and a damaged one can end the process. So a saved one is read
here first, and its library sees it only if every tree is sound.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from math import log
from typing import Any, ClassVar

import numpy as np

from fairaudit.errors import InputError, missing_extra
from fairaudit.estimate.disclosure import rounded_outward
from fairaudit.models.arrays import Floats
from fairaudit.models.features.frames import as_matrix, dense
from fairaudit.models.trees import LEAF, Tree, Trees, between_values

LIBRARIES = ("lightgbm", "xgboost")

# The bits of a LightGBM node's decision_type, and the kinds of missing value in its next two.
_IS_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NONE_MISSING, _NAN_MISSING = 0, 2
_LIGHTGBM_LINE = re.compile(r"([a-z_]+)=(.*)")
_LIGHTGBM_NUMBERS = re.compile(r"(?:(?:-?(?:\d+(?:\.\d+)?(?:e[-+]\d{2,3})?|inf))(?: (?!$)|$))*")
_PER_SPLIT = "split_gain threshold internal_value internal_weight internal_count".split()
_LIGHTGBM_TREE_KEYS = (
    "Tree num_leaves num_cat split_feature decision_type left_child right_child leaf_value "
    "leaf_weight leaf_count cat_boundaries cat_threshold is_linear shrinkage"
).split()
_PER_XGBOOST_NODE = "base_weights loss_changes parents split_type sum_hessian default_left".split()


def import_library(name: str) -> Any:
    """LightGBM or XGBoost, or an error that says how to install it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise missing_extra(name, "This model") from error


@contextmanager
def booster_errors() -> Iterator[None]:
    """Raises LightGBM's refusals as ValueError, as scikit-learn and XGBoost raise theirs."""
    try:
        yield
    except Exception as error:
        if library_of(error) == "lightgbm":
            raise ValueError(error) from error
        raise


class NativeBooster(ABC):
    """A fitted booster of two classes. It reads numbers, with a category as its code."""

    library: ClassVar[str]

    def __init__(self, booster: Any) -> None:
        self.booster = booster  # The library's own Booster.

    @abstractmethod
    def predict_matrix(self, matrix: Floats) -> Floats:
        """Each row's probability of the second class."""

    @abstractmethod
    def contributions(self, matrix: Floats) -> Floats:
        """The library's own Shapley values, in log odds, with a column for each feature."""

    @abstractmethod
    def to_text(self) -> str:
        """The model as its library saves and loads it."""

    @abstractmethod
    def trees(self) -> Trees:
        """The same model as plain trees. Raises ValueError for a kind that has no such form."""

    @abstractmethod
    def negated(self) -> "NativeBooster":
        """The same model of the other class. It needs `has_plain_trees`."""

    @property
    def has_plain_trees(self) -> bool:
        try:
            self.trees()
        except (ValueError, LookupError):
            return False
        return True

    def saved(self) -> dict[str, str]:
        """What model.json holds. Only a model that could be loaded again is saved."""
        try:
            self.trees()
        except (ValueError, LookupError) as error:
            raise InputError(
                f"This {self.library} model cannot be saved: {error}. Use the model in memory, or "
                "change its parameters."
            ) from error
        return {"library": self.library, "model": self.to_text()}


class LightGBM(NativeBooster):
    library = "lightgbm"

    @classmethod
    def from_text(cls, text: str) -> "LightGBM":
        header, trees = _lightgbm_sections(text)
        _lightgbm_trees(header, trees)
        # Without tree_sizes the trees are read in turn, where a fault is an ordinary exception.
        header.pop("tree_sizes", None)
        lines = ["tree"]
        for section in (header, *trees):
            lines += [
                f"{key}={value}" if value != "flag" else key for key, value in section.items()
            ]
            lines.append("")
        lightgbm = import_library(cls.library)
        with booster_errors():
            return cls(lightgbm.Booster(model_str="\n".join([*lines, "end of trees", ""])))

    def predict_matrix(self, matrix: Floats) -> Floats:
        with booster_errors():
            return np.asarray(self.booster.predict(matrix, num_threads=1))

    def contributions(self, matrix: Floats) -> Floats:
        with booster_errors():
            return np.asarray(dense(self.booster.predict(matrix, pred_contrib=True))[:, :-1])

    def to_text(self) -> str:
        """The model's text without features' ranges and levels, which are personal data."""
        text = self.booster.model_to_string()
        no_ranges = "feature_infos=" + " ".join(["none"] * self.booster.num_feature())
        text = re.sub(r"(?m)^feature_infos=.*$", no_ranges, text, count=1)
        return re.sub(r"(?m)^pandas_categorical:.*$", "pandas_categorical:null", text)

    def negated(self) -> "LightGBM":
        def negate(line: re.Match[str]) -> str:
            return line[1] + " ".join(repr(-float(value)) for value in line[2].split())

        values = r"(?m)^(leaf_value=|internal_value=)(.*)$"
        return self.from_text(re.sub(values, negate, self.to_text()))

    def trees(self) -> Trees:
        return _lightgbm_trees(*_lightgbm_sections(self.to_text()))


def _lightgbm_sections(text: str) -> tuple[dict[str, str], list[dict[str, str]]]:
    """The keys and values of the header, and of each tree."""
    body, end, _ = text.partition("\nend of trees\n")
    if not end or not body.startswith("tree\n") or re.search("[\0\r]", body):
        raise ValueError("the LightGBM model is incomplete")
    sections: list[dict[str, str]] = [{}]
    for line in filter(None, body.split("\n")[1:]):
        if line.startswith("Tree="):
            sections.append({})
        if line == "average_output":
            sections[-1][line] = "flag"
        elif match := _LIGHTGBM_LINE.fullmatch(line.replace("Tree=", "tree=", 1)):
            sections[-1][line.partition("=")[0]] = match[2]
        else:
            raise ValueError("a line of the LightGBM model is no key and value")
    return sections[0], sections[1:]


def _lightgbm_trees(header: dict[str, str], trees: list[dict[str, str]]) -> Trees:
    objective = re.fullmatch(r"binary sigmoid:([\d.]+)|cross_entropy", header["objective"])
    known = {*_LIGHTGBM_TREE_KEYS, *_PER_SPLIT}
    if any(not set(tree) <= known for tree in trees) and all(t["is_linear"] == "0" for t in trees):
        raise ValueError("a tree has a key that LightGBM does not write")
    if not objective or (header["num_class"], header["num_tree_per_iteration"]) != ("1", "1"):
        raise ValueError("its objective is not binary")
    scale = float(objective[1] or 1) / (len(trees) if "average_output" in header else 1)
    plain = Trees([_lightgbm_tree(tree, scale) for tree in trees], "logits")
    _check_features(plain, int(header["max_feature_idx"]) + 1)
    return plain


def _lightgbm_tree(tree: dict[str, str], scale: float) -> Tree:
    """Check and convert a tree. LightGBM numbers leaves apart; here they follow the splits."""

    def numbers(key: str, count: int, kind: type = int) -> list[Any]:
        parsed = [kind(number) for number in tree[key].split(" ") if number]
        if not _LIGHTGBM_NUMBERS.fullmatch(tree[key]):
            raise ValueError(f"a tree's {key} is not written as LightGBM writes it")
        if len(parsed) != count:
            raise ValueError(f"a tree has the wrong number of {key}")
        return parsed

    if tree["is_linear"] != "0":
        raise ValueError("its leaves are linear models")
    [leaves], _ = numbers("num_leaves", 1), numbers("shrinkage", 1, float)
    splits = leaves - 1
    for key in _PER_SPLIT:
        numbers(key, splits, float)
    for key in ("leaf_weight", "leaf_count") if splits else ():
        numbers(key, leaves, float)
    if max(numbers("left_child", splits) + numbers("right_child", splits), default=-1) >= splits:
        raise ValueError("a tree's branches lead nowhere")
    left, right = (
        [child if child >= 0 else splits + ~child for child in numbers(key, splits)]
        for key in ("left_child", "right_child")
    )
    if sorted(left + right) != list(range(1, splits + leaves)):
        raise ValueError("a tree's branches lead nowhere")
    threshold = numbers("threshold", splits, float)
    [sets] = numbers("num_cat", 1)
    starts = numbers("cat_boundaries", sets + 1) if sets else [0]
    words = numbers("cat_threshold", starts[-1]) if sets else []
    if starts != sorted(starts) or starts[0]:
        raise ValueError("a tree's sets of levels overlap")
    missing_left, left_levels = [], {}
    for node, kind in enumerate(numbers("decision_type", splits)):
        if kind & _IS_CATEGORICAL:
            set_index = range(sets).index(threshold[node])
            bits = words[starts[set_index] : starts[set_index + 1]]
            left_levels[node] = [n for n in range(32 * len(bits)) if bits[n // 32] >> n % 32 & 1]
        elif kind >> 2 not in (_NONE_MISSING, _NAN_MISSING):
            raise ValueError("it takes zero as missing")
        elif kind & _DEFAULT_LEFT if kind >> 2 else threshold[node] >= 0:  # NaN then counts as 0.
            missing_left.append(node)
    return Tree(
        feature=numbers("split_feature", splits) + [LEAF] * leaves,
        threshold=threshold + [0.0] * leaves,
        left=left + [LEAF] * leaves,
        right=right + [LEAF] * leaves,
        value=[0.0] * splits + [scale * value for value in numbers("leaf_value", leaves, float)],
        missing_left=missing_left,
        left_levels=left_levels,
    )


class XGBoost(NativeBooster):
    library = "xgboost"

    @classmethod
    def from_fitted(cls, booster: Any, matrix: Floats, exact: bool) -> "XGBoost":
        """Copy a booster. Unless `exact`, move its splits off the values in `matrix`."""
        model = json.loads(booster.save_raw("json"))
        learner = model["learner"]
        learner["feature_names"] = []  # It will be given a matrix, in the order of training.
        forest = learner["gradient_booster"]
        forest = forest.get("gbtree", forest)["model"]
        if "cats" in forest:  # The names of levels.
            forest["cats"] = {key: [] for key in forest["cats"]}
        if trees := forest.get("trees"):
            _move_xgboost_splits(trees, matrix, exact)
        return cls._loaded(model)

    @classmethod
    def from_text(cls, text: str) -> "XGBoost":
        model = json.loads(text)
        _xgboost_trees(model)
        return cls._loaded(model)

    @classmethod
    def _loaded(cls, model: dict[str, Any]) -> "XGBoost":
        booster = import_library(cls.library).Booster({"nthread": 1})
        booster.load_model(bytearray(json.dumps(model).encode()))
        return cls(booster)

    def predict_matrix(self, matrix: Floats) -> Floats:
        return np.asarray(self.booster.inplace_predict(matrix), float)

    def contributions(self, matrix: Floats) -> Floats:
        rows = import_library(self.library).DMatrix(
            matrix, feature_types=self.booster.feature_types, enable_categorical=True
        )
        return np.asarray(self.booster.predict(rows, pred_contribs=True)[:, :-1], float)

    def to_text(self) -> str:
        return str(self.booster.save_raw("json").decode())

    def negated(self) -> "XGBoost":
        model = json.loads(self.to_text())
        sizes = model["learner"]["learner_model_param"]
        sizes["base_score"] = re.sub(
            r"[^\[\]]+", lambda p: str(1 - float(p[0])), sizes["base_score"]
        )
        for tree in model["learner"]["gradient_booster"]["model"]["trees"]:
            sign = np.where(np.array(tree["left_children"]) == LEAF, -1, 1)
            tree["split_conditions"] = (sign * tree["split_conditions"]).tolist()
            tree["base_weights"] = [-weight for weight in tree["base_weights"]]
        return self._loaded(model)

    def trees(self) -> Trees:
        return _xgboost_trees(json.loads(self.to_text()))


def _move_xgboost_splits(trees: list[dict[str, Any]], matrix: Floats, exact: bool) -> None:
    feature, left, is_category, bound = (
        np.concatenate([tree[key] for tree in trees])
        for key in ("split_indices", "left_children", "split_type", "split_conditions")
    )
    bound, on_number = bound.astype(np.float32), (left != LEAF) & (is_category == 0)
    for column in np.unique(feature[on_number]):
        values, nodes = matrix[:, column].astype(np.float32), on_number & (feature == column)
        move = _rounded_beyond if exact else between_values
        bound[nodes] = move(bound[nodes], np.unique(values[~np.isnan(values)]))
    ends = np.cumsum([len(tree["split_indices"]) for tree in trees])
    for tree, bounds in zip(trees, np.split(np.nan_to_num(bound), ends[:-1]), strict=True):
        tree["split_conditions"] = bounds.tolist()


def _rounded_beyond(bounds: Floats, values: Floats) -> Floats:
    """Round bounds beyond all values to two digits, since they reveal the most extreme one."""
    low, high = np.transpose([rounded_outward(bound, bound) for bound in bounds.tolist()])
    return np.where(bounds < values[0], low, np.where(bounds > values[-1], high, bounds))


def _xgboost_trees(model: dict[str, Any]) -> Trees:
    learner = model["learner"]
    sizes, booster = learner["learner_model_param"], learner["gradient_booster"]
    if learner["objective"]["name"] != "binary:logistic" or booster["name"] != "gbtree":
        raise ValueError("it is not a gbtree with the objective binary:logistic")
    forest = booster["model"]
    count = len(forest["trees"])
    per_round = int(forest["gbtree_model_param"]["num_parallel_tree"])
    if (
        (sizes["num_class"], sizes["num_target"]) != ("0", "1")
        or int(forest["gbtree_model_param"]["num_trees"]) != count
        or [tree["id"] for tree in forest["trees"]] != list(range(count))
        or forest["tree_info"] != [0] * count
        or forest["iteration_indptr"] != list(range(0, count + 1, per_round))
        or any(forest.get("cats", {}).values())
        or {tree["tree_param"]["num_feature"] for tree in forest["trees"]} - {sizes["num_feature"]}
    ):
        raise ValueError("its list of trees does not add up")
    base = float(str(sizes["base_score"]).strip("[]"))
    plain = Trees(list(map(_xgboost_tree, forest["trees"])), "logits", log(base / (1 - base)))
    _check_features(plain, int(sizes["num_feature"]))
    return plain


def _xgboost_tree(tree: dict[str, Any]) -> Tree:
    """Check and convert a tree. A float32 below the bound goes left; listed levels go right."""
    left, right = list(tree["left_children"]), list(tree["right_children"])
    size = len(left)
    parents = {child: node for node in range(size) for child in (left[node], right[node])}
    if (
        {int(tree["tree_param"]["num_nodes"]), *(len(tree[k]) for k in _PER_XGBOOST_NODE)} != {size}
        or tree["tree_param"]["size_leaf_vector"] not in ("0", "1")
        or not 0 <= int(tree["tree_param"]["num_deleted"]) < size
        or any(not 0 <= parent < size for parent in tree["parents"][1:])
        or any(tree["parents"][child] != node for child, node in parents.items() if child != LEAF)
        or any(b != (LEAF if a == LEAF else a + 1) for a, b in zip(left, right, strict=True))
        or min(tree["split_indices"]) < 0
        or [n for n, kind in enumerate(tree["split_type"]) if kind] != tree["categories_nodes"]
    ):
        raise ValueError("a tree's branches lead nowhere")
    missing_left = {node for node, flag in enumerate(tree["default_left"]) if flag}
    left_levels = {}
    sets = tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"]
    for node, start, count in zip(*sets, strict=True):
        left_levels[node] = levels = tree["categories"][start : start + count]
        if start < 0 or not 0 < len(levels) == count or not 0 <= min(levels) <= max(levels) < 2**24:
            raise ValueError("a tree's set of levels is incomplete")
        left[node], right[node] = right[node], left[node]
        missing_left ^= {node}
    with np.errstate(over="raise"):
        bound = np.array(tree["split_conditions"], np.float32)
    return Tree(
        feature=tree["split_indices"],
        threshold=np.nextafter(bound, np.float32(-np.inf)).tolist(),
        left=left,
        right=right,
        value=bound.tolist(),  # A leaf keeps its value where a split keeps its bound.
        missing_left=sorted(missing_left),
        left_levels=left_levels,
    )


def _check_features(plain: Trees, count: int) -> None:
    for tree in plain.trees:
        if any(f >= count for f, left in zip(tree.feature, tree.left, strict=True) if left != LEAF):
            raise ValueError("a tree splits on a feature that the model lacks")


def fitted_booster(model: Any, table: Any, exact: bool = False) -> NativeBooster | None:
    """The booster of an LGBMClassifier or XGBClassifier that was fitted on `table`.

    None if the classifier reads another number than NaN as missing, which its booster would not.
    """
    if library_of(model) == "lightgbm":
        return LightGBM(model.booster_)
    if not np.isnan(model.missing):
        return None
    return XGBoost.from_fitted(model.get_booster(), dense(as_matrix(table)), exact)


def library_of(model: Any) -> str:
    """The package that defines the model's class, such as "sklearn" or "lightgbm"."""
    return str(type(model).__module__.partition(".")[0])


def load_booster(saved: dict[str, str]) -> NativeBooster:
    """The reverse of `NativeBooster.saved`."""
    readers = {"lightgbm": LightGBM.from_text, "xgboost": XGBoost.from_text}
    try:
        return readers[saved["library"]](saved["model"])
    except AttributeError as error:  # Something other than text, or than keys and values.
        raise ValueError(error) from error
