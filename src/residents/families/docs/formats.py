"""Turning the bytes of a document into pages."""

import ast
import io
import logging
import re
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import PurePosixPath
from urllib.parse import urljoin

from residents.domain.errors import ResidentsError
from residents.families.docs.pages import Page, links_in
from residents.workspace.text import Text

HTML = (".html", ".htm", ".xhtml")
SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".txt", ".text", ".adoc", ".pdf", *HTML)
_UNSEEN = {"script", "style", "nav", "footer", "template", "svg", "noscript"}
_BLOCKS = {"p", "div", "section", "article", "table", "ul", "ol", "dl", "blockquote", "pre", "title"}
_LINES = {"br", "li", "tr", "dt", "dd"}


def is_readable(name: str) -> bool:
    path = PurePosixPath(name.lower())
    return path.suffix in SUFFIXES or path.name in ("readme", "faq", "install", "changelog", "manual")


def pages_in(name: str, data: bytes, suffix: str = "") -> list[Page]:
    """Raises `ResidentsError` for a document that is broken."""
    suffix = suffix or PurePosixPath(name).suffix.lower()
    if suffix == ".pdf":
        return _from_pdf(name, data)
    text = Text.decode(name, data).shown
    if suffix in HTML:
        return [_from_html(name, text)]
    return [Page(name, _interface_of(name, text))] if suffix in (".py", ".pyi") else [Page(name, text, links_in(text))]


def _from_pdf(name: str, data: bytes) -> list[Page]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        texts = [page.extract_text().encode(errors="replace").decode() for page in PdfReader(io.BytesIO(data)).pages]
    except Exception as error:  # pypdf has no one error for a damaged file
        raise ResidentsError(f"{name} cannot be read as a PDF: {error}.") from error
    if not any(map(str.strip, texts)):
        raise ResidentsError(f"{name} holds no text. It may be a scan.")
    return [Page(f"{name}#page={number}", text, has_lines=False) for number, text in enumerate(texts, 1)]


def _interface_of(name: str, source: str) -> str:
    """Signatures, docstrings and constants, each on the line that it has in the file."""
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise ResidentsError(f"{name} cannot be parsed.") from error
    kept: set[int] = set()
    waiting: list[ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef] = [module]
    while waiting:
        node = waiting.pop()
        for at, child in enumerate(node.body):
            is_docstring = at == 0 and isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
            is_outer = isinstance(node, ast.Module | ast.ClassDef)
            if is_outer and isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                kept.update(range(child.lineno, max(child.body[0].lineno, child.lineno + 1)))
                waiting.append(child)
            elif is_docstring or (is_outer and isinstance(child, ast.Assign | ast.AnnAssign)):
                kept.update(range(child.lineno, (child.end_lineno or child.lineno) + 1))
    return "\n".join(line if number in kept else "" for number, line in enumerate(source.split("\n"), 1))


def _from_html(name: str, source: str) -> Page:
    reader = _HtmlReader()
    try:
        reader.feed(source)
        reader.close()
    except AssertionError as error:  # the parser's word for a declaration that it does not know
        raise ResidentsError(f"{name} cannot be read as HTML.") from error
    text = re.sub(r"\n\s*\n", "\n\n", "".join(reader.parts).replace("¶", "")).strip()
    return Page(name, text, tuple(reader.links), has_lines=False)


class _HtmlReader(HTMLParser):
    """Gives the text as Markdown would have it. Menus give their links, and no text."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.links: dict[str, None] = {}
        self._unseen = self._preformatted = 0
        self._base = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen = 0 if tag == "main" else self._unseen + (tag in _UNSEEN)  # a menu may never have been closed
        self._preformatted += tag == "pre"
        if tag == "base":
            self._base = dict(attrs).get("href") or ""
        elif tag == "a" and (target := dict(attrs).get("href")):
            with suppress(ValueError):
                self.links[urljoin(self._base, target)] = None
        if re.fullmatch("h[1-6]|title", tag):
            self._add(f"\n\n{'#' * (1 if tag == 'title' else int(tag[1]))} ")
        else:
            self._add("\n```\n" if tag == "pre" else "\n\n" if tag in _BLOCKS else "\n" if tag in _LINES else "")

    def handle_endtag(self, tag: str) -> None:
        is_block = tag in _BLOCKS or re.fullmatch("h[1-6]", tag)
        self._add("\n```\n" if tag == "pre" else "\n\n" if is_block else " | " if tag in ("td", "th") else "")
        self._unseen = max(self._unseen - (tag in _UNSEEN), 0)
        self._preformatted = max(self._preformatted - (tag == "pre"), 0)

    def handle_data(self, data: str) -> None:
        self._add(data if self._preformatted else re.sub(r"\s+", " ", data))

    def _add(self, text: str) -> None:
        if not self._unseen:
            self.parts.append(text)
