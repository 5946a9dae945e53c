"""Arrays and frames on their way to the native module, and tables on their way back.

NumPy and PyArrow are imported where they are used, so that the command starts without them.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from slopewise import _native


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def as_paths(given: Any) -> list[Path]:
    """A path, or a list or generator of them, as a list. It is empty for anything else."""
    if is_path(given):
        return [Path(given)]
    items = list(given) if isinstance(given, list | tuple | Iterator) else None
    if items == []:
        raise ValueError("the list of files is empty; check the pattern that made it")
    return [Path(item) for item in items] if items and all(map(is_path, items)) else []


def from_arrays(p: Any, r: Any, name: str | None) -> _native.Model:
    import numpy as np

    def is_sparse(matrix: object) -> bool:
        return hasattr(matrix, "tocsr")

    def parts(matrix: Any) -> tuple[Any, Any, Any]:
        rows = matrix.tocsr()
        return rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data.astype(float)

    rewards = np.asarray(r, dtype=float)
    matrices = [p] if is_sparse(p) else list(p)
    if matrices and all(map(is_sparse, matrices)):
        return _native.Model.sparse([parts(matrix) for matrix in matrices], rewards, name)
    return _native.Model.dense(np.asarray(matrices, dtype=float), rewards, name)


def as_model(given: Any, outcome: int | None, restart: int | None) -> Any:
    """What the native module takes for a model: a name, a path or a `Model`."""
    if outcome is None and restart is None:
        return from_arrays(given[0], given[1], None) if isinstance(given, tuple) else given
    if not is_path(given):
        raise ValueError(
            "outcome and restart need the file of a transition table; "
            "for a data frame, give them to slopewise.model"
        )
    return _native.Model.file(given, (outcome, restart), None)


@contextmanager
def as_file(given: Any, name: str, save: Callable[[Path, Any], None]) -> Iterator[str | None]:
    """A path or a word as it is, and anything else as a file that lasts for the block."""
    if given is None or is_path(given):
        yield None if given is None else os.fspath(given)
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        save(path, given)
        yield str(path)


def as_distances(given: Any) -> AbstractContextManager[str | None]:
    def save(path: Path, grid: Any) -> None:
        import numpy as np

        np.save(path, np.asarray(grid, dtype=float))

    return as_file(given, "distances.npy", save)


def as_policy(given: Any) -> AbstractContextManager[str | None]:
    """As JSON, since states may differ in their number of actions."""

    def save(path: Path, policy: Any) -> None:
        import numpy as np

        rows = np.asarray(policy) if hasattr(policy, "__array__") else policy
        path.write_text(json.dumps([np.asarray(row, dtype=float).tolist() for row in rows]))

    return as_file(given, "policy.json", save)


def to_stream(frame: Any) -> bytes:
    import pyarrow as pa

    table, sink = pa.table(frame), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def from_streams(tables: tuple[dict[str, bytes], str]) -> dict[str, Any]:
    import pyarrow as pa

    streams, summary = tables
    fields = {name: pa.ipc.open_stream(stream).read_all() for name, stream in streams.items()}
    return {**fields, "summary": summary}
