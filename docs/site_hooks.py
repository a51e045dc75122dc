"""Hooks for mkdocs: the reference lists what the package exports, so the two cannot drift apart."""

import re

import volfit


def on_page_markdown(markdown, page, **_):
    homes = (f"{getattr(volfit, name).__module__}.{name}" for name in volfit.__all__)
    markdown = markdown.replace("<!-- docstrings -->", "\n\n".join(f"::: {x}" for x in homes))
    # A file of the repository is not part of the site, so its link becomes its path.
    root = re.escape("../" * (page.file.src_uri.count("/") + 1))
    return re.sub(rf"\[([^\]]*)\]\({root}([^)]*)\)", r"\1 (`\2`)", markdown)
