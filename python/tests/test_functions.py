import json
import signal
import subprocess
import sys
import threading
import time
from dataclasses import asdict
from pathlib import Path

import models
import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import slopewise

SWEEP = {
    "seed": 3,
    "replicas": 40,
    "models": ["ride-hailing", "garnet:states=25,actions=2"],
    "sets": [
        {"kind": ["contamination", "tv"], "radius": 0.1},
        {"kind": "wasserstein", "radius": 0.5},
    ],
    "algorithms": [{"kind": ["q-learning", "critic", "plug-in"], "iterations": 64}],
}
SWEEP_FILE = """
seed = 3
replicas = 40
models = ["ride-hailing", "garnet:states=25,actions=2"]
sets = [{ kind = ["contamination", "tv"], radius = 0.1 }, { kind = "wasserstein", radius = 0.5 }]
algorithms = [{ kind = ["q-learning", "critic", "plug-in"], iterations = 64 }]
"""
KEYS = ["cell", "replica", "iterations", "metric"]


def ordered(rows):
    return rows.sort_values(KEYS).reset_index(drop=True)


def test_rows_with_no_discount_are_fitted_apart_from_those_with_one():
    curves = [
        (discount, seed, 4**k) for discount in (None, 0.9) for seed in range(8) for k in range(8)
    ]
    rows = pd.DataFrame(curves, columns=["discount", "replica", "samples"])
    rows = rows.assign(model="m", support=None, error=(1 + rows.replica) / rows.samples**0.5)
    rows.to_csv("rows.csv", index=False)
    for source in (rows, "rows.csv"):
        assert slopewise.fit(source).fits["cell"].to_pylist() == ["m", "m, 0.9"]


def test_a_sweep_gives_the_command_lines_rows_bit_for_bit(binary):
    Path("s.toml").write_text(SWEEP_FILE)
    printed = binary("run s.toml --out cli").stdout
    expected = ordered(pd.read_parquet("cli/replicas"))
    assert len(expected) == 40 * 6 * 12 * 5
    for out, sweep in [("dict", SWEEP), ("file", Path("s.toml"))]:
        results = slopewise.run(sweep, out=out, threads=3)
        assert ordered(results.replicas.to_pandas()).equals(expected)
        assert results.fits.to_pylist() == json.loads(binary("fit cli --json").stdout)
        assert repr(results) == printed.rstrip("\n")
    assert pl.from_arrow(results.comparisons)["ratio"].min() > 0

    command = Path(sys.executable).with_name("slopewise")
    subprocess.run([command, "run", "s.toml", "--out", "script"], check=True)
    assert ordered(pd.read_parquet("script/replicas")).equals(expected)
    assert subprocess.run([command, "run", "nothing.toml"], check=False).returncode == 2


def test_check_learn_and_mlmc_are_the_commands(binary):
    def command(name, rest=""):
        return json.loads(binary(f"{name} control-loop --set tv --radius 0.1 {rest} --json").stdout)

    subject = {"model": "control-loop", "set": "tv", "radius": 0.1}
    assert asdict(slopewise.check(**subject)) == command("check")
    learned = slopewise.learn(**subject, iterations=np.int64(99), step={"scale": 2})
    assert asdict(learned) == command("learn", "--iterations 99 --with step.scale=2")
    profile = slopewise.mlmc(**subject, max_level=5, estimates=999)
    assert profile.rows.to_pylist() == command("mlmc", "--max-level 5 --estimates 999")["rows"]
    assert (profile.expected_samples, len(profile.levels)) == (7, 6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["contamination", "tv", "wasserstein"])
def test_solve_agrees_with_the_lp_oracle_on_random_models(kind, seed):
    p, r = models.garnet(6, 3, 3, seed)
    rng = np.random.default_rng(seed)
    points, policy = rng.random((6, 2)), rng.dirichlet(np.ones(3), 6)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    extra = {"order": 1.5, "distances": distances} if kind == "wasserstein" else {}
    ball = oracle.Ball(kind, 0.15, extra.get("order", 1.0), extra.get("distances"))
    for given in [None, policy]:
        gain, v, q, _ = oracle.solve(p, r, ball, given)
        found = slopewise.solve((p.swapaxes(0, 1), r), set=kind, radius=0.15, policy=given, **extra)
        assert found.gain == pytest.approx(gain, abs=1e-9)
        np.testing.assert_allclose(found.v, v, atol=1e-9)
        np.testing.assert_allclose(found.q, q, atol=1e-9)


def test_every_way_of_giving_a_model_is_the_same_model():
    p, r = models.garnet(7, 2, 3, 1)
    by_action = p.swapaxes(0, 1)
    models.write_csv((p, r), "m.csv")
    frame = pd.read_csv("m.csv")
    frame.to_csv("index.csv")
    frame.to_csv("european.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    frame.to_parquet("pandas.parquet")
    frame.to_parquet("gzip.parquet", compression="gzip")
    frame.to_feather("pandas.feather")
    pl.from_pandas(frame).write_parquet("polars.parquet")
    pl.from_pandas(frame).write_ipc("polars.arrow")
    pl.from_pandas(frame).write_csv("polars.tsv", separator="\t")
    np.savetxt("numpy.txt", frame.to_numpy(), header=" ".join(frame.columns))
    np.savez("plain.npz", P=by_action, R=r)
    np.savez_compressed("packed.npz", P=np.asfortranarray(by_action), R=r)
    made = [
        slopewise.model(by_action, r),
        slopewise.model([scipy.sparse.coo_array(matrix) for matrix in by_action], r),
        slopewise.model(scipy.sparse.csr_matrix(p.reshape(14, 7)), r),
        slopewise.model(frame),
        slopewise.model(pl.from_pandas(frame)),
    ]
    files = list(Path().iterdir())
    gains = {slopewise.solve(model, set="tv", radius=0.1).gain for model in [*made, *files]}
    assert (len(gains), len({model.name for model in made}), len(files)) == (1, 1, 12)

    sweep = {**SWEEP, "models": [slopewise.model(by_action, r, name="m.csv")], "replicas": 2}
    in_memory = slopewise.run(sweep, out="memory").replicas.to_pandas()
    for again in [{**sweep, "models": ["m.csv"]}, "memory/record/sweep.toml"]:
        rows = slopewise.run(again, out="again").replicas.to_pandas()
        assert ordered(rows).equals(ordered(in_memory))


def test_fit_takes_a_data_frame():
    replica, budget = np.mgrid[:50, :12].reshape(2, -1)
    error = (1 + replica) / 2.0 ** (budget / 3)
    frame = pd.DataFrame({"replica": replica, "samples": 2**budget, "error": error})
    for given in [frame, pl.from_pandas(frame)]:
        [fit] = slopewise.fit(given).fits.to_pylist()
        assert (fit["slope"], fit["verdict"]) == (pytest.approx(-3), "slower")
    frame.loc[11, "error"] = np.nan
    assert slopewise.fit(frame).fits["diverged"].to_pylist() == [1]


def test_bad_input_raises_the_commands_message(binary):
    with pytest.raises(ValueError) as raised:
        slopewise.solve("ride-hailing", set="tv", radius=1.5)
    printed = binary("solve ride-hailing --set tv --radius 1.5", status=2).stderr
    assert printed == f"error: {raised.value}\n"
    with pytest.raises(ValueError, match=r"state 1, action 0: the probabilities sum to 0\.5"):
        slopewise.model([[[1, 0], [0.5, 0]]], [[0], [1]])
    with pytest.raises(ValueError, match="did you mean `replicas`"):
        slopewise.run({**SWEEP, "replica": 1})
    with pytest.raises(ValueError, match="threads = 0"):
        slopewise.run(SWEEP, threads=0)
    assert not list(Path().iterdir())


def test_other_threads_run_progress_shows_and_ctrl_c_stops(capsys):
    def interrupt_once_progress_shows():
        shown, deadline = "", time.monotonic() + 60
        while "% done" not in shown and time.monotonic() < deadline:
            shown += capsys.readouterr().err
            time.sleep(0.05)
        seen.append(shown)
        signal.raise_signal(signal.SIGINT)

    # A process started in the background inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    seen = []
    threading.Thread(target=interrupt_once_progress_shows).start()
    with pytest.raises(KeyboardInterrupt):
        slopewise.run({**SWEEP, "algorithms": [{"kind": "q-learning", "iterations": 2**40}]})
    assert "% done" in seen[0]
    # The stopped run has let go of its folder.
    assert len(slopewise.run(SWEEP).fits) == 30


UNEVEN = pd.DataFrame(
    [
        (0, 2, 0, 1.0, 1.0, False),
        (0, 7, 1, 1.0, 0.0, False),
        (1, 2, 1, 1.0, -np.inf, False),
        (1, 5, 1, 0.9, 3.0, False),
        (1, 5, 1, 0.1, 3.0, True),
    ],
    columns=["idstatefrom", "idaction", "idstateto", "probability", "reward", "done"],
)


def test_returned_policies_can_be_given_back():
    UNEVEN.to_csv("m.csv", index=False)
    with pytest.raises(ValueError, match="restart"):
        slopewise.model(UNEVEN)
    for subject in [
        {"model": slopewise.model(UNEVEN, restart=0)},
        {"model": "m.csv", "restart": 0},
    ]:
        subject |= {"set": "tv", "radius": 0}
        best = slopewise.solve(**subject)
        assert (best.gain, best.policy) == (pytest.approx(30 / 11), [7, 5])
        assert (best.actions, best.q[1][0]) == ([[2, None, 7], [None, 5]], -np.inf)
        learned = slopewise.learn(**subject, algorithm="plug-in")
        for policy in [best.policy, np.array(best.policy), learned.policy]:
            assert slopewise.solve(**subject, policy=policy).gain == pytest.approx(30 / 11)
            critic = slopewise.learn(**subject, algorithm="critic", policy=policy, iterations=8)
            assert critic.gain == pytest.approx(30 / 11)


def test_a_models_notes_reach_its_sweep():
    model = slopewise.model(UNEVEN, restart=0)
    results = slopewise.run({**SWEEP, "models": [model], "replicas": 2}, out="out")
    assert "restarts at state 0" in results.fits["notes"][0].as_py()
    assert "restarts at state 0" in Path("out/report.html").read_text()
    Path("out/replicas/mine.txt").write_text("mine")
    assert len(results.replicas) == 2 * 3 * 12 * 5


def test_fit_takes_a_file_per_seed_with_any_columns():
    frames = 2 ** np.arange(12)
    for seed in range(9):
        log = pd.DataFrame({"frames": frames, "gap": (1 + seed) / np.sqrt(frames)})
        log.to_csv(f"seed{seed}.csv", index=False)
    [fit] = slopewise.fit(Path().glob("*.csv"), samples="frames", error="gap").fits.to_pylist()
    assert (fit["cell"], fit["replicas"], fit["slope"]) == ("seed*", 9, pytest.approx(-2))


def test_divergences_discounts_and_next_state_rewards():
    p = np.full((2, 2, 2), 0.5)
    r = np.array([[[10.0, -10.0]] * 2, [[-1.0, -1.0]] * 2])
    for keys in ({"set": "tv", "support": "nominal"}, {"set": "kl"}, {"set": "chi2"}):
        assert slopewise.solve((p, r), radius=0.2, **keys).gain == pytest.approx(-1)
        discounted = slopewise.solve((p, r), radius=0.2, discount=0.75, **keys)
        assert discounted.gain is None and discounted.v == pytest.approx([-4, -4])
        learned = slopewise.learn((p, r), radius=0.2, discount=0.75, **keys)
        assert learned.policy_gap == 0 and learned.v == pytest.approx([-4, -4])
    audit = slopewise.check("leak", set="kl", radius=0, discount=0.9)
    assert (audit.H, audit.horizon) == pytest.approx((7.5, 10))
    profile = slopewise.mlmc((p, r), set="chi2", radius=0.2, discount=0.5, max_level=3)
    assert profile.rows["exact"][0].as_py() == pytest.approx(-1 - 10 * 0.2**0.5)

    sweep = {
        "models": [slopewise.model(p, r, name="coin")],
        "discount": 0.75,
        "replicas": 8,
        "sets": {"kind": "chi2", "radius": 0.2},
        "algorithms": {"kind": "plug-in", "iterations": 2**24},
    }
    fits = slopewise.run(sweep, out="coin").fits
    assert 1e-4 < fits["final_error"][0].as_py() < 1e-2


def test_bounds():
    sweep = {
        "models": "two-state:switch=[0.2,0.1,0.05,0.02,0.01]",
        "bounds": ["S*A*H"],
        "sets": {"kind": "tv", "radius": 0},
        "algorithms": {"kind": "plug-in", "metrics": "gain_error"},
    }
    assert slopewise.run(sweep, out="spans").bounds["verdict"].to_pylist() == ["tight"]
    assert slopewise.fit("spans", bounds="H^2").bounds["verdict"].to_pylist() == ["loose"]
    with pytest.raises(ValueError, match="no figure `span`"):
        slopewise.fit("spans", bounds=["span"])
