"""Times the product widely, from the command line and from Python: survey.py BINARY [PART ...].

The parts are targets, solve, shapes, growth and python; the default is all of them. It needs numpy
and pyarrow; solve needs mdpsolver, and python the installed wheel. Whatever is compared takes
turns, and the least of a few rounds counts.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

SETS = {"contamination": 0.1, "tv": 0.1, "wasserstein": 0.5}
ROUNDS = 3
Job = Callable[[], object]


class Bench:
    """A scratch folder in which to run the binary."""

    def __init__(self, binary: str, folder: str) -> None:
        self.binary, self.folder = str(Path(binary).absolute()), Path(folder)

    def command(self, arguments: str) -> Job:
        words = [self.binary, *arguments.split()]
        quiet = subprocess.DEVNULL
        return lambda: subprocess.run(
            words, cwd=self.folder, check=True, stdout=quiet, stderr=quiet
        )

    def write_sweep(self, models: str, kind: str, method: str, replicas: int) -> None:
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        sets = f'{{ kind = "{kind}", radius = {SETS[kind]} }}'
        (self.folder / "s.toml").write_text(
            f"replicas = {replicas}\nmodels = {models.split()}\n"
            f"sets = {sets}\nalgorithms = {{ {method} }}"
        )

    def sweep(self, models: str, kind: str, method: str, replicas: int, flags: str = "") -> Job:
        def run() -> None:
            self.write_sweep(models, kind, method, replicas)
            self.command(f"run s.toml --out out {flags}")()

        return run

    def table(self, states: int, actions: Callable[[int], int], width: int) -> pa.Table:
        """A random model, written as m.parquet and m.csv."""
        rng = np.random.default_rng(states)
        rows = np.array([(s, a) for s in range(states) for a in range(actions(s))])
        columns = {
            "idstatefrom": rows[:, 0].repeat(width),
            "idaction": rows[:, 1].repeat(width),
            "idstateto": rng.integers(states, size=len(rows) * width),
            "probability": rng.dirichlet(np.ones(width), len(rows)).ravel(),
            "reward": rng.random(len(rows)).repeat(width),
        }
        table = pa.table(columns)
        pq.write_table(table, self.folder / "m.parquet")
        pyarrow.csv.write_csv(table, self.folder / "m.csv")
        return table


def race(*jobs: Job, rounds: int = ROUNDS) -> list[float]:
    """The least time of each job."""

    def seconds(job: Job) -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return list(np.min([[seconds(job) for job in jobs] for _ in range(rounds)], axis=0))


def method(iterations: object, extra: str = "", kind: str = "q-learning") -> str:
    return f'kind = "{kind}", iterations = {iterations}, {extra}'


def targets(bench: Bench) -> None:
    for name, lengths in [("one cell", 10000), ("unequal cells", [10, 100, 10000])]:
        jobs = [
            bench.sweep("ride-hailing", "tv", method(lengths), 1024, f"--threads {threads}")
            for threads in (1, 2)
        ]
        one, two = race(*jobs)
        print(f"two threads over one, {name}: {one / two:.2f}")
    for model, sweeps in [("ride-hailing", 16384), ("garnet:states=30,actions=20", 100)]:
        levels = [method(sweeps, f"max_level = {level}") for level in (4, 14, 30)]
        low, middle, high = race(*(bench.sweep(model, "tv", own, 512) for own in levels))
        print(f"levels 4 and 30 over 14, {model}: {low / middle:.2f} and {high / middle:.2f}")
    for kind, sweeps in [("contamination", 16384), ("tv", 1024), ("wasserstein", 1024)]:
        critic = bench.sweep("ride-hailing", kind, method(sweeps, kind="critic"), 512)
        critic()
        budgets = set(pq.read_table(bench.folder / "out/replicas")["iterations"].to_pylist())
        equal = bench.sweep("ride-hailing", kind, method(3 * sum(budgets)), 512)
        theirs, ours = race(equal, critic)
        print(f"critic's estimates a second over Q-learning's, {kind}: {theirs / ours:.2f}")
    for kind in SETS:
        jobs = [
            bench.sweep("control-loop ride-hailing", kind, method(8192, f"metrics = {one!r}"), 512)
            for one in ("q_error", "policy_gap")
        ]
        plain, scored = race(*jobs)
        print(f"share of time in exact scoring, {kind}: {1 - plain / scored:.2f}")
    hundred = f"garnet:states=3,actions=2,seed={list(range(100))}".replace(" ", "")
    bench.sweep(hundred, "contamination", method(65536), 1000)()
    [report] = race(bench.command("report out"), rounds=1)
    print(f"fit and report, 100 cells of 1,000 replicas: {report:.2f} s")
    for kind in ["tv", "wasserstein"]:
        profile = bench.command(f"mlmc ride-hailing --set {kind} --radius {SETS[kind]} --out p")
        print(f"mlmc on ride-hailing, {kind}: {race(profile, rounds=1)[0]:.2f} s")


def solve(bench: Bench) -> None:
    import mdpsolver
    import slopewise

    table, shape = bench.table(100_000, lambda _: 5, 10), (100_000, 5, 10)
    lists = {
        "rewards": table["reward"].to_numpy().reshape(shape)[:, :, 0].tolist(),
        "tranMatProbs": table["probability"].to_numpy().reshape(shape).tolist(),
        "tranMatColumns": table["idstateto"].to_numpy().reshape(shape).tolist(),
    }
    for algorithm in ["mpi", "vi"]:
        times = []
        for _ in range(2):
            peer = mdpsolver.model()
            peer.mdp(**lists)
            start = time.perf_counter()
            peer.solve(algorithm=algorithm, tolerance=1e-9, criterion="average")
            times.append(time.perf_counter() - start)
        print(f"MDPSolver's solve call, {algorithm}: {min(times):.2f} s")
    model = slopewise.model(table)
    jobs = {
        "solve alone, radius 0": lambda: slopewise.solve(model, set="tv", radius=0),
        "solve alone, tv 0.1": lambda: slopewise.solve(model, set="tv", radius=0.1),
        "command on Parquet, radius 0": bench.command("solve m.parquet --set tv --radius 0 --json"),
        "command on Parquet, tv 0.1": bench.command("solve m.parquet --set tv --radius 0.1 --json"),
        "command on CSV, radius 0": bench.command("solve m.csv --set tv --radius 0 --json"),
    }
    for name, took in zip(jobs, race(*jobs.values()), strict=True):
        print(f"{name}: {took:.2f} s")


def shapes(bench: Bench) -> None:
    def line(name: str, model: str, rows: int, replicas: int, kind: str = "q-learning") -> None:
        rates = []
        for set_kind, estimates in zip(SETS, [6e8, 2e7, 1.5e7], strict=True):
            sweeps = max(8, int(estimates / rows / replicas / shrink.get(kind, 1)))
            step = "step.scale = 2" if kind == "q-learning" else ""
            job = bench.sweep(model, set_kind, method(sweeps, step, kind), replicas)
            [took] = race(job, rounds=1)
            rates.append(f"{sweeps * rows * replicas * shrink.get(kind, 1) / took / 1e6:8.0f}")
        print(f"{name:44}{''.join(rates)}", flush=True)

    # About how many estimates of a row each iteration stands for, over all of a replica's runs.
    shrink = {"critic": 10, "actor-critic": 90, "variance-reduced": 3}
    print(f"{'million estimates a second':44}{'contam.':>8}{'tv':>8}{'wass.':>8}")
    for states, actions, width in [
        (2, 2, 2), (7, 3, 7), (13, 3, 13), (61, 7, 61), (257, 2, 257), (1001, 3, 3), (10_000, 4, 9)
    ]:  # fmt: skip
        model = f"garnet:states={states},actions={actions},branching={width}"
        line(f"{states} states, {actions} actions, {width} wide", model, states * actions, 32)
    uneven = bench.table(300, lambda state: 1 + state % 7, 5)
    line("300 states, 1 to 7 actions, 5 wide", "m.csv", len(uneven) // 5, 32)
    for replicas in [1, 100_000]:
        line(f"ride-hailing, {replicas} replicas", "ride-hailing", 10, replicas)
    for kind in ["critic", "actor-critic", "averaged-q-learning", "variance-reduced"]:
        line(f"ride-hailing, {kind}", "ride-hailing", 10, 256, kind)
    plug_in = bench.sweep("ride-hailing", "tv", method(2**30, kind="plug-in"), 1024)
    print(f"plug-in to 2^30 samples a row, 1,024 replicas: {race(plug_in, rounds=1)[0]:.2f} s")


def growth(bench: Bench) -> None:
    def garnet(states: int) -> str:
        return f"garnet:states={states},actions=4,branching=6"

    pairs: dict[str, Callable[[int], Job]] = {
        "solve, states": lambda n: bench.command(
            f"solve {garnet(30_000 * n)} --set tv --radius .1"
        ),
        "run, states": lambda n: bench.sweep(garnet(5000 * n), "tv", method(32), 16),
        "run, replicas": lambda n: bench.sweep("control-loop", "tv", method(64), 10_000 * n),
    }
    for name, job in pairs.items():
        small, large = race(job(1), job(10), rounds=1)
        print(f"ten times the size, {name}: {large / small:.1f} times the time")


def python(bench: Bench) -> None:
    import slopewise

    def in_python() -> None:
        bench.write_sweep("ride-hailing", "tv", method(32768), 1024)
        slopewise.run(bench.folder / "s.toml", out=bench.folder / "out", progress=False)

    command, module = race(bench.sweep("ride-hailing", "tv", method(32768), 1024), in_python)
    print(f"a sweep from Python over the command line: {module / command:.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (targets, solve, shapes, growth, python)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[2:] or parts:
            print(f"\n{name}", flush=True)
            parts[name](Bench(sys.argv[1], scratch))
