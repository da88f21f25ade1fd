"""The manual's commands run, and its links lead somewhere."""

import argparse
import csv
import json
import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tactful.models.bundles.folder import DEFAULT_FOLDER, Bundle
from tactful.models.datasets.templates import sentences

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The other commands need a broker or long training, and have tests of their own.
RUN_AS_WRITTEN = re.compile(r"^printf |\btactful (classify|explain|evaluate|calibrate|compare)\b")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    script = "".join(blocks(page, "sh")).replace("\\\n", " ").replace("|\n", "| ")
    return script.splitlines()


def pages_with(find):
    return pytest.mark.parametrize("page", list(filter(find, PAGES)), ids=lambda page: page.name)


@pytest.fixture
def desk(tmp_path):
    """The files that the manual's examples take for granted."""
    rows = [("text", "lang", "label")]
    for language, step in (("en", 61), ("da", 101)):
        own = [one for one in sentences("train") if one.lang == language][::step]
        rows += [(one.text, language, one.a) for one in own]
    for folder in ("data", "runs", "models/default"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("labels.csv", "data/dev.csv", "data/test.csv"):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows[:1] + rows[1::9] if "test" in name else rows)
    (tmp_path / "posts.jsonl").write_text('{"id": "1", "text": "What a lovely morning"}\n')
    for name in ("mine", "new"):
        (tmp_path / "runs" / name).symlink_to(DEFAULT_FOLDER)
    policy = {
        "format_version": 1,
        "languages": {"en": {"model": Bundle.open().id, "threshold": 0.3}},
    }
    for name in ("policy.json", "old-policy.json", "new-policy.json"):
        (tmp_path / name).write_text(json.dumps(policy))
    return tmp_path


@pages_with(lambda page: any(map(RUN_AS_WRITTEN.search, commands(page))))
def test_commands_run(page, desk):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command in filter(RUN_AS_WRITTEN.search, commands(page)):
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=desk,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, f"{command}\n{result.stderr}"


@pages_with(lambda page: any("tactful " in command for command in commands(page)))
def test_commands_have_the_flags_that_the_manual_gives_them(page):
    for command in commands(page):
        if found := re.search(r"(?:^|\s)tactful ([a-z][a-z-]+)([^|>]*)", command):
            parser = argparse.ArgumentParser()
            import_module(f"tactful.cli.commands.{found[1].replace('-', '_')}").configure(parser)
            assert parser.parse_known_args(shlex.split(found[2], comments=True))[1] == [], command


@pages_with(lambda page: blocks(page, "python"))
def test_python_examples_run(page):
    for example in blocks(page, "python"):
        exec(example, {})


@pages_with(lambda page: True)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
