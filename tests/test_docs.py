"""Every example in the manual runs: a page's blocks in order, in an empty folder."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(\w*)[^\n]*\n(.*?)^```$", re.MULTILINE | re.DOTALL)

RUNNER = """
import json, shlex, subprocess, sys
for language, code in json.load(sys.stdin):
    if language == "python":
        exec(code)
    else:
        for line in code.replace("\\\\\\n", " ").splitlines():
            if line.startswith("$ hedgerow"):
                subprocess.run([sys.executable, "-m", *shlex.split(line[2:], comments=True)], check=True)
"""


def examples(page):
    return [block for block in FENCE.findall(page.read_text("utf-8")) if block[0] in ("python", "console")]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_examples_run(page, tmp_path):
    blocks = json.dumps(examples(page))
    done = subprocess.run(
        [sys.executable, "-c", RUNNER], input=blocks, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", FENCE.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []
