"""What the site needs beyond the pages: the files at the project's top, and equations without a script."""

import html
import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
FROM_THE_TOP = {"README.md": "index.md", "CHANGELOG.md": "CHANGELOG.md", "CITATION.cff": "CITATION.cff"}
EQUATION = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_files(files: Files, config: MkDocsConfig) -> None:
    for source, name in FROM_THE_TOP.items():
        files.append(File.generated(config, name, content=(ROOT / source).read_text(encoding="utf-8")))


def on_page_markdown(markdown: str, **_: Any) -> str:
    """On the site, all pages lie in one folder."""
    return re.sub(r"\]\((docs|\.\.)/", "](", markdown).replace("](README.md", "](index.md")


def on_page_content(content: str, **_: Any) -> str:
    """Turns LaTeX into MathML, which browsers draw by themselves."""

    def mathml(match: re.Match[str]) -> str:
        return convert(html.unescape(match[2]), display="block" if match[1] == "div" else "inline")

    return EQUATION.sub(mathml, content)
