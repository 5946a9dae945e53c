"""What the functions return. Fields have the names that the command line's JSON has."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Solution:
    """An exact solution.

    `q` is states by actions, or a list of rows if their lengths differ. `actions` names the action
    of each entry. Where a state lacks an action, these hold -inf and None. Under a discount
    there is no `gain`.
    """

    gain: float | None
    discount: float | None
    v: NDArray[np.float64]
    q: NDArray[np.float64] | list[NDArray[np.float64]]
    policy: list[int] | None
    residual: float
    actions: list[list[int | str | None]]
    notes: list[str]


@dataclass(frozen=True)
class Audit:
    """How a model and a set stand toward the paper's theorems. None means unknown or absent."""

    ergodic: bool | None
    overlap: dict[str, float] | None
    radius_limit: float | None
    critic_radius_limit: float | None
    within_theorem: bool | None
    unique_values: bool | None
    spectral_gap: float | None
    mixing_time: float | None
    S: float
    A: float
    H: float | None
    H0: float | None
    t_mix: float | None
    gap: float | None
    p_min: float
    horizon: float | None
    min_action_gap: float | None
    action_gaps: list[float | None]
    kinks: list[dict[str, int]]
    bounds: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Learned:
    """One replica's policy, with its exact robust gain, or under a discount its values."""

    policy: list[list[float]]
    samples: int
    gain: float | None
    optimal_gain: float | None
    v: list[float] | None
    policy_gap: float
    estimated_gain: float | None
    parameters: dict[str, Any]
    actions: list[list[int | str | None]]
    notes: list[str]


@dataclass(frozen=True, repr=False, kw_only=True)
class _Printed:
    summary: str = field(compare=False)

    def __repr__(self) -> str:
        return self.summary


@dataclass(frozen=True, repr=False, kw_only=True)
class Profile(_Printed):
    """An MLMC profile as Arrow tables. A table with no rows is None."""

    max_level: int
    expected_samples: float
    rows: pa.Table
    cost: pa.Table
    levels: pa.Table | None = None
    truncations: pa.Table | None = None
    budgets: pa.Table | None = None
    choices: pa.Table | None = None


@dataclass(frozen=True, repr=False, kw_only=True)
class Results(_Printed):
    """Fits as Arrow tables. A table with no rows is None, as all are after one shard."""

    folder: Path | None
    fits: pa.Table | None = None
    complexity: pa.Table | None = None
    curves: pa.Table | None = None
    scaling: pa.Table | None = None
    comparisons: pa.Table | None = None
    bounds: pa.Table | None = None

    @property
    def replicas(self) -> pa.Table:
        """Every stored row, read from the folder."""
        import pyarrow.parquet as pq

        if self.folder is None:
            raise ValueError("these fits came from a table, so they have no folder of rows")
        parts = (self.folder / "replicas").glob("????????????-*-*-????????????.parquet")
        return pq.read_table(sorted(map(str, parts)))
