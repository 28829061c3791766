"""The commands that the docs show work, and their links lead somewhere.

A page's `sh` blocks run in order, in a folder that looks like a built checkout and also holds
in.mp4 and photo.jpg. A comment on the line before a block keeps it out: `<!-- not run: why -->`,
or `<!-- run by FILE -->` if another test runs it.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = sorted((ROOT / "gst-docs").glob("*.md"))
PAGES = [ROOT / "README.md", *MANUAL]
BLOCK = re.compile(r"^(.*)\n```sh\n((?:.*\n)*?)```$", re.MULTILINE)
LEFT_OUT = re.compile(r"<!-- (not run: .+|run by \S+) -->")


def blocks(page):
    found = BLOCK.findall(page.read_text())
    return [block for before, block in found if not LEFT_OUT.fullmatch(before)]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name, frames in (("in.mp4", 10), ("photo.jpg", 1)):
        options = f"-vf crop=320:240 -frames:v {frames} {name}".split()
        source = ["-i", ROOT / "data/demo/rain.mp4"]
        subprocess.run(["ffmpeg", "-v", "error", *source, *options], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_commands_succeed(page, samples, build, tmp_path):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    for entry in ROOT.iterdir():
        if not entry.name.startswith((".", "build")):
            (tmp_path / entry.name).symlink_to(entry)
    (tmp_path / "build").symlink_to(build)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    for block in blocks(page):
        subprocess.run(
            ["bash", "-exo", "pipefail", "-c", block],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            timeout=300,
            check=True,
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    generated = {"gst-index"}
    assert [t for t in targets if t not in generated and not (page.parent / t).exists()] == []


def test_every_page_is_in_the_sitemap_and_the_readme():
    pages = {page.name for page in MANUAL}
    assert pages <= set((ROOT / "gst-docs/sitemap.txt").read_text().split())
    listed = re.findall(r"\(gst-docs/([\w-]+\.md)", (ROOT / "README.md").read_text())
    assert pages - set(listed) == {"index.md"}
