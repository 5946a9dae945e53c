"""Runs the commands and examples of each page, in order, in an empty folder."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "reports/README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)
# `.ci/run` runs the cargo and pip commands itself, and a benchmark is not a test.
RUN_ELSEWHERE = ("cargo", "pip", "python")


def run_command(line):
    words = shlex.split(line, comments=True)
    if words[0] in RUN_ELSEWHERE:
        return
    assert words[0] == "slopewise", line
    if words[1] == "run" and words[2].startswith("sweeps/"):
        # The study takes half an hour, so its sweeps are only planned.
        words = [*words[:2], ROOT / words[2], "--dry-run"]
    subprocess.run([os.environ["SLOPEWISE_BINARY"], *words[1:]], check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_page_runs_and_its_links_lead_somewhere(page):
    text = page.read_text()
    blocks = BLOCK.findall(text)
    for name, language, body in blocks:
        if name:
            Path(name).write_text(body)
        elif language == "python":
            subprocess.run([sys.executable, "-c", body], check=True)
        elif language == "sh":
            for line in body.splitlines():
                run_command(line)
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
