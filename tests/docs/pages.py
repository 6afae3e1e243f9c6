"""Reads the docs' code blocks and tables."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
GUIDE = sorted(f"guide/{path.name}" for path in (ROOT / "docs/guide").iterdir())


def section(page, title=None):
    text = (ROOT / (page if page == "README.md" else f"docs/{page}")).read_text()
    return text.split(f"\n## {title}\n")[1].split("\n## ")[0] if title else text


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", section(page), re.DOTALL)


def listed(page, title=None):
    """The code in the first column of each table."""
    cells = re.findall(r"^\| (`[^|]*)\|", section(page, title), re.MULTILINE)
    assert cells
    return re.findall(r"`([^`]+)`", "".join(cells))
