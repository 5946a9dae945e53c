"""Measures the sample complexity of robust average-reward reinforcement learning.

    >>> import slopewise
    >>> round(slopewise.solve("ride-hailing", set="tv", radius=0.1).gain, 6)
    1.521438

Each function is the command of the same name. Bad input raises ValueError with the command's
message, and any other failure RuntimeError. All release the GIL and stop on Ctrl-C.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeAlias

from slopewise import _convert, _native
from slopewise._native import Model, __version__
from slopewise.results import Audit, Learned, Profile, Results, Solution

__all__ = [
    "Audit",
    "Learned",
    "Model",
    "Profile",
    "Results",
    "Solution",
    "__version__",
    "check",
    "fit",
    "learn",
    "mlmc",
    "model",
    "run",
    "solve",
]

PathLike: TypeAlias = str | os.PathLike[str]
#: A built-in's name, a file, a `Model`, or a `(P, R)` pair as `model` takes them.
ModelLike: TypeAlias = PathLike | Model | tuple[Any, Any]
SetKind: TypeAlias = Literal["contamination", "tv", "wasserstein", "kl", "chi2"]
Support: TypeAlias = Literal["all", "nominal"]


def model(
    transitions: Any,
    rewards: Any = None,
    *,
    name: str | None = None,
    outcome: int | None = None,
    restart: int | None = None,
) -> Model:
    """Checks a model once, for use in any number of calls and sweeps.

    With `rewards[state, action]`, `transitions` is an array `P[action, state, next]`, a list of
    one SciPy sparse matrix per action, or one sparse matrix with a row per state and action,
    state by state. Without `rewards` it is a file, or a data frame with the columns of a transition
    table. Of such a table, `outcome` chooses an `idoutcome`, and `restart` names the state that
    follows the end of an episode.
    """
    if _convert.is_path(transitions) and rewards is None:
        return Model.file(transitions, (outcome, restart), name)
    if rewards is None:
        return Model.table(_convert.to_stream(transitions), (outcome, restart), name)
    if outcome is not None or restart is not None:
        raise ValueError("outcome and restart need a transition table; leave them out for arrays")
    return _convert.from_arrays(transitions, rewards, name)


@contextmanager
def _set(
    kind: str,
    radius: float,
    order: float | None,
    distances: Any,
    support: str | None,
    discount: float | None,
) -> Iterator[dict[str, Any]]:
    with _convert.as_distances(distances) as file:
        keys = {"order": order, "distances": file, "support": support, "discount": discount}
        yield {"kind": kind, "radius": radius, **keys}


def solve(
    model: ModelLike,
    *,
    set: SetKind,
    radius: float,
    order: float | None = None,
    distances: Any = None,
    support: Support | None = None,
    discount: float | None = None,
    outcome: int | None = None,
    restart: int | None = None,
    policy: Any = None,
) -> Solution:
    """Finds the exact robust optimum, or evaluates `policy`.

    `policy` is "uniform", a file, an action for each state, or a list of probabilities for each
    state. `distances` is a file or a square array.
    """
    import numpy as np

    subject = _convert.as_model(model, outcome, restart)
    with (
        _set(set, radius, order, distances, support, discount) as ball,
        _convert.as_policy(policy) as file,
    ):
        v, q, text = _native.solve(subject, ball, file)
    fields = json.loads(text)
    widths = [len(actions) for actions in fields["actions"]]
    is_even = min(widths) == max(widths)
    rows = q.reshape(len(v), -1) if is_even else np.split(q, np.cumsum(widths)[:-1])
    return Solution(**{"policy": None, **fields, "v": v, "q": rows})


def check(
    model: ModelLike,
    *,
    set: SetKind,
    radius: float,
    order: float | None = None,
    distances: Any = None,
    support: Support | None = None,
    discount: float | None = None,
    outcome: int | None = None,
    restart: int | None = None,
) -> Audit:
    """Checks a model against the paper's assumptions, and sees how hard it is to learn."""
    subject = _convert.as_model(model, outcome, restart)
    with _set(set, radius, order, distances, support, discount) as ball:
        return Audit(**json.loads(_native.check(subject, ball)))


def learn(
    model: ModelLike,
    *,
    set: SetKind,
    radius: float,
    order: float | None = None,
    distances: Any = None,
    support: Support | None = None,
    discount: float | None = None,
    outcome: int | None = None,
    restart: int | None = None,
    algorithm: str = "q-learning",
    iterations: int = 16384,
    seed: int = 1,
    progress: bool = True,
    **settings: Any,
) -> Learned:
    """Runs one replica. `settings` are any other keys of a sweep's `[[algorithms]]`."""
    subject = _convert.as_model(model, outcome, restart)
    with (
        _set(set, radius, order, distances, support, discount) as ball,
        _convert.as_policy(settings.get("policy")) as policy,
    ):
        method = {**settings, "kind": algorithm, "iterations": iterations, "policy": policy}
        learned = _native.learn(subject, ball, method, seed, progress)
    return Learned(**json.loads(learned))


def mlmc(
    model: ModelLike,
    *,
    set: SetKind,
    radius: float,
    order: float | None = None,
    distances: Any = None,
    support: Support | None = None,
    discount: float | None = None,
    outcome: int | None = None,
    restart: int | None = None,
    max_level: int | None = None,
    estimates: int | None = None,
    epsilon: float | Sequence[float] | None = None,
    seed: int = 1,
    out: PathLike | None = None,
    progress: bool = True,
) -> Profile:
    """Profiles the MLMC estimator. The tables and the report are also written to `out`, if given."""
    request = {"max_level": max_level, "estimates": estimates, "epsilon": epsilon, "seed": seed}
    subject = _convert.as_model(model, outcome, restart)
    with _set(set, radius, order, distances, support, discount) as ball:
        top, samples, tables = _native.mlmc(subject, ball, request, out, progress)
    return Profile(max_level=top, expected_samples=samples, **_convert.from_streams(tables))


def run(
    sweep: PathLike | Mapping[str, Any],
    *,
    out: PathLike | None = None,
    threads: int | None = None,
    shard: str | None = None,
    progress: bool = True,
) -> Results:
    """Runs a sweep, or finishes one, and fits it.

    A dict has a sweep file's keys. Its paths are relative to the working directory, and its
    `models` may hold `Model`s.
    """
    given = dict(sweep) if isinstance(sweep, Mapping) else sweep
    folder, tables = _native.run(given, out, threads, shard, progress)
    return Results(folder=Path(folder).absolute(), **_convert.from_streams(tables))


def fit(
    results: Any,
    *,
    epsilons: Sequence[float] = (),
    quantile: float | None = None,
    bounds: str | Sequence[str] = (),
    replica: str | None = None,
    samples: str | None = None,
    error: str | None = None,
) -> Results:
    """Fits a results folder, or another program's curves in a file, some files or a data frame.

    `replica`, `samples` and `error` name the curves' columns, if they have unusual names.
    `bounds` are formulas to hold a folder's constants against, in place of its sweep's.
    """
    paths = _convert.as_paths(results)
    frame = None if paths else _convert.to_stream(results)
    formulas = [bounds] if isinstance(bounds, str) else list(bounds)
    columns = [replica, samples, error]
    tables = _native.fit(paths, frame, columns, list(epsilons), quantile, formulas)
    folder = paths[0].absolute() if paths and paths[0].is_dir() else None
    return Results(folder=folder, **_convert.from_streams(tables))
