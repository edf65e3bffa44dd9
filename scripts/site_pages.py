"""MkDocs's hooks. The site is laid out like the repository, so that one link serves both.

It has the README as its home page, docs/, and every other file or folder that these link to. The list of public names
becomes the API reference.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

from scripts import api_pages

ROOT = Path(__file__).parent.parent
_PUBLIC = "docs/public.yaml"
_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
_PICTURE = re.compile(r"!\[.*\]\((.*)\)")
_AS_THEY_ARE = {".md", ".png", ".pdf", ".html", ".css"}


def _target(page: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), link))


def _in_site(path: str) -> str:
    """Where a path of the repository is shown."""
    if path == _PUBLIC:
        return "api/index.md"
    if (ROOT / path).is_dir():
        return f"{path}/index.md"
    return path if Path(path).suffix in _AS_THEY_ARE else f"{path}.md"


def _file(path: str, config: MkDocsConfig) -> File:
    """A file as it is, a page of a folder's files, or a page of a text that a browser would only download."""
    source, uri = ROOT / path, _in_site(path)
    inclusion = InclusionLevel.INCLUDED if path.startswith("docs/") else InclusionLevel.NOT_IN_NAV
    if uri == path:
        return File.generated(config, uri, abs_src_path=str(source), inclusion=inclusion)
    if source.is_dir():
        text = "\n".join(f"- [{file.name}]({file.name})" for file in sorted(source.glob("[!.]*.*")))
    else:
        text = f"````text\n{source.read_text('utf-8')}\n````"
    return File.generated(config, uri, content=f"# {path}\n\n{text}", inclusion=inclusion)


def on_config(config: MkDocsConfig) -> None:
    """Put the API reference's pages in the navigation."""
    config.nav[config.nav.index({"API reference": _PUBLIC})] = {"API reference": list(api_pages.pages())}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """The theme's files, the API reference, and all that can be reached from the README and docs/."""
    found = {file.src_uri: file for file in files if file.src_dir != config.docs_dir}
    found |= {uri: File.generated(config, uri, content=text) for uri, text in api_pages.pages().items()}
    waiting = ["README.md", *(f"docs/{file.src_uri}" for file in files if file.src_dir == config.docs_dir)]
    for path in waiting:
        if _in_site(path) not in found and (ROOT / path).exists():  # MkDocs reports the links that lead nowhere
            file = found[_in_site(path)] = _file(path, config)
            if file.is_documentation_page():
                waiting += [_target(file.src_uri, link) for link in _LINK.findall(file.content_string)]
    return Files(found.values())


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """A page with its links led to the site's pages, and without the markers of generated blocks."""
    uri = page.file.src_uri
    if uri.startswith(("api/", "CHANGELOG")):
        page.meta["search"] = {"boost": 0.3}  # the manual's pages come first
    elif uri.startswith("results/"):
        page.meta["title"] = uri.removeprefix("results/reference/").removesuffix(".md")
        page.meta["search"] = {"exclude": True}  # their names of methods and datasets would crowd out the manual
        # git does not track every report's curves.
        markdown = _PICTURE.sub(lambda picture: picture[0] * (ROOT / _target(uri, picture[1])).exists(), markdown)
    markdown = re.sub(r"^<!-- (generated: .*|end) -->$", "", markdown, flags=re.MULTILINE)
    return _LINK.sub(lambda link: posixpath.relpath(_in_site(_target(uri, link[0])), Path(uri).parent), markdown)
