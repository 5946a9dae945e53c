"""The reports in a real browser."""

import os
import shutil
import subprocess
from pathlib import Path

import slopewise

# Measures what the browser really drew, and leaves the answer in the page's title.
PROBE = """<iframe src="report.html" width="1200" height="900" onload="
    const page = this.contentDocument;
    const drawn = [...page.querySelectorAll('figure svg')].filter(
        svg => svg.getBoundingClientRect().width > 300 && svg.querySelector('path'));
    const named = [...page.querySelectorAll('td, h1')].some(own => own.innerText.includes('a<b>&c'));
    document.title = [drawn.length, page.querySelectorAll('b').length, named].join(' ');
"></iframe>"""


def look_at(folder):
    browser = shutil.which("chromium")
    assert browser, "these tests need chromium on PATH"
    Path(folder, "probe.html").write_text(PROBE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    flags += " --no-sandbox" if os.geteuid() == 0 else ""
    profile = f"--user-data-dir={Path(folder, 'browser').absolute()}"
    page = Path(folder, "probe.html").absolute().as_uri()
    command = [browser, *flags.split(), profile, page]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return dom.split("<title>")[1].split("</title>")[0]


def test_chromium_draws_every_figure_and_keeps_names_as_text():
    model = slopewise.model([[[0.3, 0.7], [0.6, 0.4]]], [[0], [1]], name="=a<b>&c_%")
    sweep = {
        "replicas": 64,
        "models": [model],
        "sets": {"kind": "tv", "radius": [0.1, 0.2]},
        "algorithms": {"kind": ["q-learning", "plug-in"], "iterations": 512},
    }
    slopewise.run(sweep, out="sweep")
    slopewise.mlmc(model, set="tv", radius=0.4, max_level=8, estimates=4000, out="profile")
    for folder, count in [("sweep", 9), ("profile", 7)]:
        assert len(list(Path(folder, "figures").iterdir())) == count
        assert look_at(folder) == f"{count} 0 true"
