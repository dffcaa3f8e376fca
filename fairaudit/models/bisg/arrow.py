"""Between Arrow and numpy through their buffers. pyarrow's own conversions import pandas, which
would add a fifth to the time that a million rows take."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

# DuckDB writes a fixed-point number three times as fast as a double.
_DECIMALS = 12


def to_numpy(array: pa.Array, dtype: type, missing: float) -> NDArray[Any]:
    """A copy of an array of numbers of that type, with `missing` for each null."""
    validity, values = array.buffers()
    span = slice(array.offset, array.offset + len(array))
    numbers: NDArray[Any] = np.frombuffer(values or b"", dtype, span.stop)[span].copy()
    if array.null_count:
        is_valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[span]
        numbers[is_valid == 0] = missing
    return numbers


def places(mask: NDArray[np.bool_]) -> pa.Array:
    """Where the mask is true, for `take`."""
    found = np.flatnonzero(mask).astype(np.int64)
    return pa.Array.from_buffers(pa.int64(), len(found), [None, pa.py_buffer(found)])


def text_array(texts: list[str]) -> pa.Array:
    """Of ASCII texts."""
    ends = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer("".join(texts).encode("ascii"))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def probability_array(shares: NDArray[np.float64], fixed_point: bool) -> pa.Array:
    """Null where a share is NaN."""
    is_valid = ~np.isnan(shares)
    kind, values = pa.float64(), np.ascontiguousarray(shares)
    if fixed_point:
        kind, values = pa.decimal128(_DECIMALS + 1, _DECIMALS), np.zeros((len(shares), 2), "<i8")
        values[:, 0] = np.rint(np.where(is_valid, shares, 0) * 10**_DECIMALS)
    buffers = [pa.py_buffer(np.packbits(is_valid, bitorder="little")), pa.py_buffer(values)]
    return pa.Array.from_buffers(kind, len(shares), buffers)
