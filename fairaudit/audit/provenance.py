"""What a saved report was made from."""

from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from fairaudit import __version__
from fairaudit.decision.engine import every_rule
from fairaudit.io.source import Source
from fairaudit.people.table import CountTable
from fairaudit.results.audit import Fingerprint, Provenance
from fairaudit.spec.model import Spec

# Hashing every byte of a large file would take as long as auditing it.
_WHOLE_UP_TO = 8 * 2**20
_BLOCK = 16 * 1024
_BLOCKS = 128


def provenance(
    source: Source,
    spec: Spec,
    table: CountTable,
    seed: int | None = None,
    stated: Spec | None = None,
) -> Provenance:
    """`stated` is the spec before any of its keys were filled in from the data's values."""
    before = _as_keys(stated) if stated and stated != spec else None
    return Provenance(__version__, _as_keys(spec), seed, _fingerprint(source, table), before)


def _as_keys(spec: Spec) -> dict[str, Any]:
    resolved: dict[str, Any] = msgspec.to_builtins(spec)
    resolved.pop("data", None)
    rules = {
        rule.name: {"bound": rule.bound, "evidence": rule.evidence} for rule in every_rule(spec)
    }
    resolved["gate"] = resolved.get("gate", {}) | {"rules": rules, "reference": spec.gate.reference}
    return resolved


def _fingerprint(source: Source, table: CountTable) -> Fingerprint:
    cells = sorted(
        (key.groups, int(key.label), int(key.prediction), f"{t.people:.12g}", f"{t.weight:.9g}")
        for key, t in table.cells.items()
    )
    counts = sha256(msgspec.json.encode([table.attributes, cells])).hexdigest()
    if not source.files:
        return Fingerprint(source.name, None, None, False, counts)
    sizes = [file.stat().st_size for file in source.files]
    sampled, digest = sum(sizes) > _WHOLE_UP_TO, sha256()
    for file, size in zip(source.files, sizes, strict=True):
        if sampled:
            digest.update(_blocks(file, size, max(_BLOCKS // len(sizes), 2)))
        else:
            digest.update(file.read_bytes())
    return Fingerprint(
        Path(source.name).name,
        sum(sizes),
        digest.hexdigest(),
        sampled,
        counts,
        files=[file.name for file in source.tables],
        files_skipped=source.skipped_files,
    )


def _blocks(path: Path, size: int, count: int) -> bytes:
    blocks = [str(size).encode()]
    with path.open("rb") as file:
        for index in range(count):
            file.seek(max(size - _BLOCK, 0) * index // (count - 1))
            blocks.append(file.read(_BLOCK))
    return b"".join(blocks)
