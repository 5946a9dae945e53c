"""Arrays and frames on their way to the native module, and tables on their way back.

NumPy and PyArrow are imported where they are used, so that the command starts without them.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from slopewise import _native


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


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


def as_model(given: Any) -> Any:
    """A `(P, R)` pair as a model; anything else as it is."""
    return from_arrays(given[0], given[1], None) if isinstance(given, tuple) else given


@contextmanager
def as_file(given: Any, name: str) -> Iterator[str | None]:
    """A path or a word as it is, and an array as a file that lasts for the block."""
    if given is None or is_path(given):
        yield None if given is None else os.fspath(given)
        return
    import numpy as np

    with TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.npy")
        np.save(path, np.asarray(given, dtype=float))
        yield str(path)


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
