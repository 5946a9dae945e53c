"""Times `slopewise run` beside the Numba and JAX peers: compare.py BINARY [MODEL_SEED].

The product is timed as a whole process; the peers are timed warm, without compiling.
Product and peer take turns, and each ratio is the median over the rounds.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "reference"))
import jax_peer
import models
import numba_peer

REPLICAS, PEER_REPLICAS, MAX_LEVEL, ROUNDS = 256, 64, 14, 3
# Set, radius, and the updates that one product run makes.
WORK = [("contamination", 0.1, 1.6e9), ("tv", 0.1, 1.2e8), ("wasserstein", 0.5, 6e7)]
DIVERGENCES = [("chi2", 0.2, 6e7), ("kl", 0.05, 3e7)]
SWEEP = """seed = 1
replicas = {replicas}
models = ["model.csv"]
[[sets]]
kind = "{kind}"
radius = {radius}
[[algorithms]]
kind = "q-learning"
iterations = {sweeps}
step = {{ scale = 2, offset = 4 }}
max_level = {max_level}
"""


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def time_product(binary: str, model: models.Model, kind: str, radius: float, sweeps: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        models.write_csv(model, f"{folder}/model.csv")
        Path(folder, "sweep.toml").write_text(
            SWEEP.format(
                replicas=REPLICAS, kind=kind, radius=radius, sweeps=sweeps, max_level=MAX_LEVEL
            )
        )
        command = [binary, "run", f"{folder}/sweep.toml", "--out", f"{folder}/out"]
        took = seconds(partial(subprocess.run, command, check=True, capture_output=True))
        done = pq.read_table(f"{folder}/out/replicas", filters=[("iterations", "=", sweeps)])
        assert len(done) == REPLICAS, "the run did not finish every replica"
        return took


def compare(
    binary: str, suite: dict[str, models.Model], work: list[tuple[str, float, float]]
) -> list[float]:
    """Prints a line per model and set; returns the speed-ups over Numba."""
    ratios = []
    for name, (P, r) in suite.items():
        tables, zero = numba_peer.tables(P), np.zeros_like(r)
        for kind, radius, updates in work:
            sweeps = int(updates / REPLICAS / r.size)
            ball = numba_peer.pack(len(P), kind, radius, MAX_LEVEL)
            peer = partial(numba_peer.run, r, zero, tables, ball, 2.0, 4.0, np.array([sweeps]))
            peer(numba_peer.streams(2, 0))
            ours, theirs = np.array([
                (
                    time_product(binary, (P, r), kind, radius, sweeps) / REPLICAS,
                    seconds(partial(peer, numba_peer.streams(PEER_REPLICAS, 0))) / PEER_REPLICAS,
                )
                for _ in range(ROUNDS)
            ]).T  # fmt: skip
            ratios.append(float(np.median(theirs / ours)))
            rate = sweeps * r.size / np.median(ours)
            line = f"{name:14} {kind:14} {rate / 1e6:7.1f} M updates/s  {ratios[-1]:5.2f}x Numba"
            if kind == "contamination":
                short = sweeps // 64
                jax = partial(jax_peer.q_learning, P, r, zero, radius, 2.0, 4.0, short, 1024)
                jax()
                line += f"  {rate * seconds(jax) / (short * r.size * 1024):5.1f}x JAX"
            print(line, flush=True)
    return ratios


def summary(ratios: list[float]) -> str:
    return (
        f"over Numba: worst {min(ratios):.2f}x, geometric mean {np.exp(np.log(ratios).mean()):.2f}x"
    )


if __name__ == "__main__":
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 1
    suite = {
        "control-loop": models.control_loop(),
        "ride-hailing": models.ride_hailing(),
        "garnet-30x20": models.garnet(30, 20, 30, seed),
        "garnet-200x5": models.garnet(200, 5, 10, seed),
    }
    for work in (WORK, DIVERGENCES):
        print(summary(compare(sys.argv[1], suite, work)))
