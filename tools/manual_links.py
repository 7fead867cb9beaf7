"""A MkDocs hook for links that leave docs/, so that they work on the site as they do in the repository.

A linked file is copied into the site, and a link to a folder becomes plain text. A page that says
`<!-- include: PATH -->` is replaced by that file. A missing target is a warning, which fails a strict build.
"""

import logging
import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

log = logging.getLogger("mkdocs.hooks.manual_links")

INCLUDE = re.compile(r"<!-- include: (\S+) -->")
CODE_OR_LINK = re.compile(
    r"```.*?```|`[^`\n]*`|(?P<image>!?)\[(?P<text>[^\[\]]*)\]\((?P<path>[^):#]+)(?P<anchor>#[^)]*)?\)", re.DOTALL
)


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    docs = Path(config.docs_dir).resolve()
    page_folder = source_folder = (docs / page.file.src_uri).parent
    if include := INCLUDE.search(markdown):
        included = page_folder / include[1]
        markdown, source_folder = included.read_text(encoding="utf-8"), included.parent

    def relink(link: re.Match[str]) -> str:
        if not link["path"]:
            return link[0]
        target, anchor = (source_folder / link["path"]).resolve(), link["anchor"] or ""
        if not target.is_relative_to(docs):
            if not target.exists():
                log.warning("%s links to %s, which does not exist", page.file.src_uri, link["path"])
            if not target.is_file():
                return link["text"]
            target, anchor = docs / _copy_into_site(target, docs.parent, config, files), ""
        path = Path(os.path.relpath(target, page_folder)).as_posix()
        return f"{link['image']}[{link['text']}]({path}{anchor})"

    return CODE_OR_LINK.sub(relink, markdown)


def _copy_into_site(source: Path, root: Path, config: MkDocsConfig, files: Files) -> str:
    """Returns its path in the site. Text gets the suffix .txt, or a browser would download it."""
    path = f"repository/{source.relative_to(root).as_posix()}{'' if source.suffix == '.png' else '.txt'}"
    if not files.get_file_from_path(path):
        files.append(File.generated(config, path, abs_src_path=str(source), inclusion=InclusionLevel.INCLUDED))
    return path
