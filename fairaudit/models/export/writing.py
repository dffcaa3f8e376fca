"""Writes a model as an ONNX file. Only here is it known whether onnx is installed."""

from importlib.util import find_spec
from pathlib import Path

from fairaudit.errors import InputError, missing_extra
from fairaudit.io.outputs import Output, replacing
from fairaudit.models.features.frames import Labels
from fairaudit.models.inputs import Inputs
from fairaudit.models.policies import Decider

_PRODUCER = b"\x12\x09fairaudit"  # The second field of an ONNX file, as protobuf writes it.


def onnx_output(path: Path) -> Output:
    """The file that `export` writes, which may replace one that it wrote before."""
    return Output(path, "an earlier export", _is_export)


def write_onnx(
    inputs: Inputs, decider: Decider, labels: Labels, path: Path, metadata: dict[str, str]
) -> None:
    if not find_spec("onnx"):
        raise missing_extra("onnx", "Exporting a model")
    from fairaudit.models.export.graph import NotExportableError
    from fairaudit.models.export.model import onnx_bytes

    try:
        exported = onnx_bytes(inputs, decider, labels, metadata)
    except NotExportableError as error:
        raise InputError(
            f"This model cannot be exported: {error}. Decide with fairaudit apply, or run "
            "mitigate again for a logistic regression, forest or booster with one cutoff."
        ) from error
    with replacing(path) as draft:
        draft.write_bytes(exported)


def _is_export(path: Path) -> bool:
    with path.open("rb") as file:
        return _PRODUCER in file.read(20)
