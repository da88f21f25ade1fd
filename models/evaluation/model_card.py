"""A model's card, made from its manifest and from the tables of `tactful evaluate`."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from tactful.errors import UsageError
from tactful.labels import OFFENSEVAL
from tactful.models.bundles.folder import Bundle
from tactful.models.bundles.manifest import Coverage
from tactful.models.bundles.members import coverage_of, ensemble_config
from tactful.models.evaluation.tables import Table, visible

_END = "<!-- `tactful evaluate --card` rewrites what is above this line, and keeps the rest. -->\n"


def model_card(bundle: Bundle, measured: Iterable[Table] = (), notes: str = "") -> str:
    manifest = bundle.manifest
    thresholds = {code: language.threshold for code, language in manifest.languages.items()}
    config = ensemble_config(bundle)
    members = (
        {name: _describe(coverage) for name, coverage in config.members.items()} if config else {}
    )
    method = {"vote": config.vote} if config else {"normaliser": manifest.normalizer.profile}
    borrows = any("a" not in tasks for tasks in coverage_of(bundle).values())
    tasks = ", ".join(head.name.upper() for head in OFFENSEVAL if head.name in manifest.tasks)
    categories = ", ".join(f"`{name}`" for name in manifest.category_thresholds)
    answers = [tasks and f"OffensEval task {tasks}", categories and f"the categories {categories}"]
    tables = [
        _pairs("Members", "Member", "Answers", members),
        *measured,
        _pairs("Thresholds", "Language", "OFF from", thresholds),
        _pairs("Category thresholds", "Category", "Flagged from", manifest.category_thresholds),
        _pairs("Scores on dev", "Task", "Macro-F1", manifest.scores),
        _pairs("Training data", "Source", "Rows", manifest.data),
        _pairs("Training", "Setting", "Value", method | manifest.training),
    ]
    sections = [
        f"# {bundle.id}",
        f"A tactful model for {', and for '.join(filter(None, answers))}. "
        "Serve it with `tactful worker --model FOLDER`, and measure it on your own labels with "
        "`tactful evaluate` before you act on its verdicts.",
        "Where it lacks task A, the built-in model answers that, and verdicts name the pair."
        if borrows
        else "",
        *(_markdown(table) for table in tables if table.rows),
        _END + notes,
    ]
    return "\n\n".join(filter(None, sections))


def notes_in(card: Path) -> str:
    """What people added to an earlier card, such as the data's terms and the model's limits."""
    if not card.exists():
        return ""
    _, end, notes = card.read_text("utf-8", "replace").partition(_END)
    if not end:
        raise UsageError(f"--card: {card} exists and is not a model card.")
    return notes


def _describe(coverage: Coverage) -> str:
    return ", ".join(f"{code}-{task.upper()}" for code, tasks in coverage.items() for task in tasks)


def _pairs(title: str, key: str, value: str, rows: Mapping[str, object]) -> Table:
    cells = [[name, str(cell)] for name, cell in rows.items() if cell is not None]
    return Table(title, [key, value], cells)


def _markdown(table: Table) -> str:
    rows = [table.header, ["---"] * len(table.header), *table.rows]
    lines = "\n".join(f"| {' | '.join(map(_markdown_cell, row))} |" for row in rows)
    return "\n\n".join([f"## {table.title}", lines, *table.notes])


def _markdown_cell(text: str) -> str:
    """File names and settings are a user's text."""
    return re.sub(r"[\\|<\[*`]", r"\\\g<0>", visible(text.strip()))
