"""A model as users hold it, and as it is stored: one JSON file, which runs no code."""

import os
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from zipfile import ZipFile

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Struct

from fairaudit.errors import InputError, first_line
from fairaudit.io.opening import Data, open_source
from fairaudit.io.outputs import OUTPUT_STARTS, Output, check_outputs, write_text
from fairaudit.io.source import ReadOptions, Source, batch_rows
from fairaudit.models.arrays import Bools, Floats
from fairaudit.models.boosters import NativeBooster, load_booster
from fairaudit.models.dataset import Dataset
from fairaudit.models.export.writing import onnx_output, write_onnx
from fairaudit.models.features.frames import Labels
from fairaudit.models.inputs import InputReader, Inputs, footers, read_people
from fairaudit.models.layout import EncodedData
from fairaudit.models.policies import Decider
from fairaudit.models.scorers import Opaque, Scorer
from fairaudit.models.serving.checks import InputChecks
from fairaudit.models.serving.reasons import Reasons, reason_columns
from fairaudit.wording import listing

if TYPE_CHECKING:
    import pandas

FORMAT_VERSION = 3  # Each version only added kinds and fields, so older ones are read as they are.
MODEL_FILE = "model.json"
MAX_MODEL_BYTES = 500 * 2**20

# Where scikit-learn's neighbours, kernels and imputers keep the rows that they were fitted on.
_TRAINING_ROWS = re.compile(rb'"(_fit_X|X_fit_|X_train_|support_vectors_)"')
# Parts of ordinary Pipelines that skops does not list. Each only holds settings or numbers.
_ALSO_TRUSTED = [
    "numpy.dtype",
    "numpy.number",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
]
_DAMAGE = (
    msgspec.DecodeError,
    MemoryError,
    ValueError,
    LookupError,
    TypeError,
    ArithmeticError,
    AssertionError,
    RecursionError,
)


class Decided(NamedTuple):
    """A batch of rows, and what the model makes of them."""

    rows: Any  # An Arrow table.
    people: Dataset
    score: Floats
    favorable: Bools
    undecided: Bools  # Rows that are no person, or that an existing model gave no score.


class Model(Struct, frozen=True):
    method: str
    passed: bool  # Whether the search that made it ended in a pass.
    inputs: Inputs
    decider: Decider
    labels: Labels = None

    def __repr__(self) -> str:
        return f"<fairaudit model {self.method} of {listing(self.columns)}>"

    @property
    def columns(self) -> list[str]:
        """The columns that new data must have."""
        return self.inputs.columns

    def predict(self, data: Data) -> Any:
        """Each row's decision: one of `labels` or, with none, 1 for favorable and 0 otherwise."""
        favorable = [part.favorable for part in self._all_decided(data)]
        return np.array(self.labels or (0, 1))[np.concatenate([[], *favorable]).astype(int)]

    def predict_proba(self, data: Data) -> Floats:
        """A column for each value of `predict`, sorted. The favorable one has the fair score."""
        score = np.concatenate([[], *(part.score for part in self._all_decided(data))])
        return np.column_stack([1 - score, score])[:, np.argsort(np.array(self.labels or (0, 1)))]

    def reasons(self, data: Data, count: int = 4) -> "pandas.DataFrame":
        """fair_reason_1 and onward: the features that most lowered each refused row's score."""
        schema = pa.schema(dict.fromkeys(reason_columns(count), pa.string()))
        reasons = Reasons(self.inputs, self.decider)
        parts = self._all_decided(data)
        return _as_frame(
            [reasons.of_refused(p.people, ~p.favorable, count) for p in parts], schema, data
        )

    def contributions(self, data: Data) -> "pandas.DataFrame":
        """How far each feature moves each row's score from the average in training.

        They are in log odds, or for a forest in probability.
        """
        reasons = Reasons(self.inputs, self.decider)
        schema = pa.schema(dict.fromkeys(reasons.names, pa.float64()))
        parts = self._all_decided(data)
        return _as_frame([list(reasons.contributions(p.people).T) for p in parts], schema, data)

    def export(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the model as ONNX. Without `force`, it replaces only an earlier export."""
        check_outputs([onnx_output(Path(path))], [], force)
        about = {"method": self.method, "passed": str(self.passed).lower()}
        write_onnx(self.inputs, self.decider, self.labels, Path(path), about)

    def save(
        self, folder: str | os.PathLike[str], *, force: bool = False, trust: Sequence[str] = ()
    ) -> None:
        """Write model.json in `folder`. Without `force`, it replaces only an earlier model."""
        check_outputs([model_output(Path(folder))], [], force)
        write_text(Path(folder) / MODEL_FILE, self.to_json(trust))

    def to_json(self, trust: Sequence[str] = ()) -> str:
        body = msgspec.json.encode(self, enc_hook=partial(_dump_estimator, trust))
        stored = _Stored(FORMAT_VERSION, sha256(body).hexdigest(), msgspec.Raw(body))
        return msgspec.json.encode(stored).decode() + "\n"

    def decided(
        self, source: Source, reader: InputReader, also: Sequence[str] = ()
    ) -> Iterator[Decided]:
        """Decide the source in batches. `also` has the SQL names of further columns to fetch."""
        selected = {name: name for name in also} | reader.selected
        width = len(selected) + 2 * self.decider.layout.cells.size
        checks = InputChecks(self.inputs, self.decider.layout.codings)
        for batch in source.select(selected, batch_rows(width)):
            yield self.decide_batch(batch, checks)
        checks.finish()

    def decide_batch(self, batch: Any, checks: InputChecks) -> Decided:
        """Check and decide an Arrow table that holds the columns of `InputReader.selected`."""
        people = read_people(self.inputs, batch)
        try:
            undecided = checks.check(people)
            score, favorable = self.decider.decide(EncodedData(people, self.decider.layout))
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError("The model is damaged. Run fairaudit mitigate again.") from error
        undecided |= footers(batch)
        if self.decider.layout.reads_score and not self.inputs.blank_is_refusal:
            undecided |= np.isnan(people.score)
        return Decided(batch, people, score, favorable, undecided)

    def _all_decided(self, data: Data) -> Iterator[Decided]:
        with open_source(data, ReadOptions(self.columns)) as source:
            for part in self.decided(source, InputReader(self.inputs, source)):
                if part.undecided.any():
                    needed = self.columns[-1:] if self.decider.layout.reads_score else self.columns
                    raise InputError(
                        f"Some rows have no {listing(needed, 6)}, so the model cannot decide "
                        "them. Fill that in or leave those rows out."
                    )
                yield part


def _as_frame(batches: list[list[Any]], schema: pa.Schema, data: Data) -> "pandas.DataFrame":
    """Join the batches into a DataFrame, with the index of `data` if that is one too."""
    import pandas

    table = pa.Table.from_batches([pa.record_batch(arrays, schema) for arrays in batches], schema)
    frame: pandas.DataFrame = table.to_pandas()
    return frame.set_axis(data.index) if isinstance(data, pandas.DataFrame) else frame


class _Stored(Struct, frozen=True):
    format_version: int
    sha256: str = ""
    model: msgspec.Raw = msgspec.Raw()


def model_output(folder: Path) -> Output:
    """The model's file in a folder, which may replace an earlier model."""
    return Output(folder / MODEL_FILE, "a fairaudit model", _is_model)


def _is_model(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(OUTPUT_STARTS["model"], file.read(200)))


def model_path(folder: str | os.PathLike[str]) -> Path:
    return Path(folder) if Path(folder).is_file() else Path(folder) / MODEL_FILE


def load_model(folder: str | os.PathLike[str], trust: Sequence[str] = ()) -> Model:
    """`trust` names the user's own functions and classes. The file never vouches for itself."""
    path = model_path(folder)
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"{path} is over {MAX_MODEL_BYTES >> 20} MB, the limit for a model.")
        stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
        if stored.format_version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {stored.format_version}, and this fairaudit reads up "
                f"to {FORMAT_VERSION}. Upgrade fairaudit."
            )
        if sha256(stored.model).hexdigest() != stored.sha256:
            raise ValueError("its checksum does not match")
        return msgspec.json.decode(
            stored.model, type=Model, dec_hook=partial(_load_estimator, trust)
        )
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Name the folder that `mitigate --out` wrote."
        ) from error
    except _DAMAGE as error:
        if isinstance(error.__cause__, InputError):  # msgspec wraps what its hook raises.
            raise error.__cause__ from None
        raise InputError(
            f"{path} is damaged or is no fairaudit model ({str(error)[:200]}). Restore it, or run "
            "fairaudit mitigate again."
        ) from error


def why_unsavable(scorer: Scorer, trust: Sequence[str]) -> str | None:
    """What keeps a model with this scorer from being saved, if anything does."""
    try:
        msgspec.json.encode(scorer, enc_hook=partial(_dump_estimator, trust))
    except InputError as error:
        return str(error)
    return None


def _dump_estimator(trust: Sequence[str], opaque: Opaque | NativeBooster) -> Any:
    if isinstance(opaque, NativeBooster):
        return opaque.saved()
    import skops.io

    try:
        dumped = skops.io.dumps(opaque.estimator)
        own = _untrusted(dumped, ())
    except Exception as error:  # skops passes on whatever a part raises when asked for its state.
        raise InputError(
            f"This estimator holds a part that cannot be stored ({type(error).__name__}). Use the "
            "model in memory, or choose another estimator."
        ) from error
    if any("<" in name for name in own):
        raise InputError(
            "This estimator cannot be saved safely, as it holds a lambda or an inner function, "
            "which has no name to load it by. Define the function at the top of a module."
        )
    if unsafe := [name for name in own if name not in trust]:
        raise InputError(
            f"This estimator cannot be saved safely, as it holds {listing(unsafe, 3)}. If that is "
            f"your own code and keeps no one's data, pass trust={unsafe!r}, and again on loading."
        )
    if _TRAINING_ROWS.search(ZipFile(BytesIO(dumped)).read("schema.json")):
        raise InputError(
            "This estimator keeps people's rows, so a saved model would hold their data. Use the "
            "model in memory, or choose another estimator."
        )
    return b64encode(dumped).decode()


def _untrusted(dumped: bytes, trust: Sequence[str]) -> list[str]:
    import skops.io

    return sorted(set(skops.io.get_untrusted_types(data=dumped)) - {*_ALSO_TRUSTED, *trust})


def _load_estimator(trust: Sequence[str], kind: type, text: Any) -> Opaque | NativeBooster:
    if kind is NativeBooster:
        return load_booster(text)
    import skops.io

    try:
        if not (unsafe := _untrusted(dumped := b64decode(text), trust)):
            return Opaque(skops.io.loads(dumped, trusted=[*_ALSO_TRUSTED, *trust]))
    except Exception as error:  # skops has no error type of its own for a bad archive.
        if trust and isinstance(error, ImportError | AttributeError):
            raise InputError(
                f"The model needs {listing(trust)}, which cannot be imported: {first_line(error)}"
            ) from error
        raise ValueError(error) from error
    raise InputError(
        f"This model would import and run {listing(unsafe)}. Only if you know that code, name "
        "each with --trust NAME."
    )
