"""Every relative link in the manual leads to a file that exists, and to a heading that it has."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def parse(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def link_targets(page):
    for block in parse(page):
        for token in [block, *(block.children or [])]:
            if token.type == "link_open":
                yield token.attrs["href"]
            elif token.type == "image":
                yield token.attrs["src"]
            elif token.type in ("html_block", "html_inline"):
                yield from re.findall(r'(?:href|src)="([^"]+)"', token.content)


def anchors(page):
    """As GitHub makes them from headings: lower case, no punctuation, and hyphens for spaces."""
    tokens = parse(page)
    headings = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for target in link_targets(page):
        url = urlsplit(target)
        if url.scheme:
            continue
        file = page.parent / unquote(url.path) if url.path else page
        if not file.exists() or (url.fragment and url.fragment not in anchors(file)):
            broken.append(target)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_heading_or_image_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# One, `two`\n\n"
        "[good](#one-two) [good](page.md#one-two) [outside](https://example.org) `[code](code.md)`\n\n"
        '[file](gone.md) [heading](page.md#three) ![image](gone.png) <img src="gone.gif">\n'
    )
    assert broken_links(page) == ["gone.md", "page.md#three", "gone.png", "gone.gif"]
