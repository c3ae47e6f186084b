"""The page that lists the reports of an output folder."""

import os
from html import escape
from pathlib import Path
from urllib.parse import quote

from pmxreport.faults import Fault
from pmxreport.folder.manifest import read_manifest

NAME = "index.html"
_HEAD = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="generator" content="pmxreport"><title>Reports</title>
"""
_STYLE = """<style>body { font: 15px/1.4 Arial, sans-serif; margin: 2em auto; max-width: 60em; padding: 0 1em }
table { border-collapse: collapse; width: 100% } p { color: #a11; margin: .3em 0 0 }
th, td { text-align: left; vertical-align: top; padding: .5em; border-bottom: 1px solid #ccc }</style>
"""


def write_index(out: Path, failed: list[str], batch: bool) -> Path | None:
    """List every report in `out`, and mark those that have just failed. A user's own index page is left alone.

    A batch makes the page, and any later build keeps it true.
    """
    path = out / NAME
    if not (path.read_bytes().startswith(_HEAD.encode()) if path.exists() else batch and out.is_dir()):
        return None
    folders = {folder.name for folder in out.iterdir() if folder.is_dir() and not folder.name.startswith(".")}
    rows = "".join(_row(out / name, name in failed) for name in sorted(folders | set(failed)))
    page = (
        f"{_HEAD}{_STYLE}<h1>Reports</h1>\n<table><tr><th>Folder<th>Title<th>Files\n{rows}</table></html>\n"
    )
    staged = out / f".{NAME}.{os.urandom(4).hex()}"
    staged.write_bytes(page.encode())
    return staged.replace(path)


def _row(folder: Path, failed: bool) -> str:
    try:
        manifest = read_manifest(folder)
    except Fault:
        manifest = None
    if manifest is None and not failed:
        return ""
    files = [name for name in manifest.outputs if "/" not in name] if manifest else []
    links = " ".join(f'<a href="{quote(folder.name)}/{quote(name)}">{escape(name)}</a>' for name in files)
    warning = (
        f"<p>The last build failed.{' These files are from an earlier one.' if files else ''}</p>"
        if failed
        else ""
    )
    return (
        f"<tr><td>{escape(folder.name)}<td>{escape(manifest.title if manifest else '')}<td>{links}{warning}\n"
    )
