from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Choices: TypeAlias = tuple[int | None, int | None]
_Floats: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.int64]
_Path: TypeAlias = str | PathLike[str]
_Settings: TypeAlias = dict[str, Any]
_Tables: TypeAlias = tuple[dict[str, bytes], str]

__version__: str

class Model:
    @property
    def name(self) -> str: ...
    @property
    def notes(self) -> list[str]: ...
    @staticmethod
    def dense(p: _Floats, r: _Floats, name: str | None) -> Model: ...
    @staticmethod
    def sparse(
        p: Sequence[tuple[_Indices, _Indices, _Floats]], r: _Floats, name: str | None
    ) -> Model: ...
    @staticmethod
    def table(stream: bytes, choices: _Choices, name: str | None) -> Model: ...
    @staticmethod
    def file(path: _Path, choices: _Choices, name: str | None) -> Model: ...

def solve(
    model: Model | _Path, set: _Settings, policy: str | None
) -> tuple[_Floats, _Floats, str]: ...
def check(model: Model | _Path, set: _Settings) -> str: ...
def learn(
    model: Model | _Path, set: _Settings, method: _Settings, seed: int, progress: bool
) -> str: ...
def mlmc(
    model: Model | _Path, set: _Settings, request: _Settings, out: _Path | None, progress: bool
) -> tuple[int, float, _Tables]: ...
def run(
    sweep: Mapping[str, Any] | _Path,
    out: _Path | None,
    threads: int | None,
    shard: str | None,
    progress: bool,
) -> tuple[Path, _Tables]: ...
def fit(
    paths: Sequence[_Path],
    frame: bytes | None,
    columns: Sequence[str | None],
    epsilons: list[float],
    quantile: float | None,
    bounds: list[str],
) -> _Tables: ...
def main(arguments: list[str], launcher: list[str]) -> int: ...
