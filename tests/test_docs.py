"""The examples in the README and the manual run as written, each page from top to bottom in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import jaxfront as jf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Its Python blocks, and its shell lines that call jaxfront, as Python."""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if language == "python":
            yield code
        elif language == "sh" and re.search(r"^jaxfront ", code, re.MULTILINE):
            yield f"__import__('subprocess').run(['sh', '-ec', {code!r}], check=True)"


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(examples(page)), "utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "MPLBACKEND": "agg", "XDG_CACHE_HOME": str(tmp_path)}
    run = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text("utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_the_reference_names_everything_public():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert not [name for name in jf.__all__ if not re.search(rf"`(jaxfront\.)?{name}\b", text)]
