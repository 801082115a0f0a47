"""A whole project as one ZIP file. Importing it runs nothing, and writes only a new project."""

import json
import os
import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

from ngm.errors import InputError
from ngm.storage import replacing
from ngm.workspace import media
from ngm.workspace.folder import FORMAT_VERSION, modified_ns, new_item
from ngm.workspace.jobs import TASKS, EncodingJob
from ngm.workspace.projects import Project
from ngm.workspace.records import Status

SUFFIX = ".ngmproject"

_MANIFEST = "ngm-project.json"
_MOST_FILES, _MOST_BYTES, _MOST_JSON_BYTES = 100_000, 20_000_000_000, 500_000_000
# An encoding's order names a folder and allows a download, so it must not come from a file.
_PLACES = [kind.PLACE for kind in TASKS if kind is not EncodingJob]
_CONTENT = re.compile(
    r"table\.parquet|(project|case|notebook)\.json"
    rf"|{media.PLACE}/[\da-f]{{32}}\.parquet"
    rf"|({'|'.join(_PLACES)})/\d[\da-z-]{{0,60}}/"
    r"((order|status|check|score|graph|models|result)\.json|(model|twin)\.ngm"
    r"|(pairs|test)\.parquet|synthetic\.(csv|parquet|xlsx))",
    re.ASCII,
)
_MISREAD = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError, TypeError)
_DAMAGED = "The project's file is damaged, or ngm did not write it. Export the project again."


def export_project(project: Project, file: BinaryIO) -> None:
    if project.record().has_table:
        project.rows(
            project.record().columns
        )  # a damaged one would make a file that cannot be imported
    chosen = project.chosen_job()
    manifest = {"format": FORMAT_VERSION, "chosen": chosen and chosen.folder.name}
    paths = {p.relative_to(project.folder).as_posix(): p for p in project.folder.rglob("*")}
    # A task's status is read before its results, so one that says "done" has them all.
    names = sorted(filter(_CONTENT.fullmatch, paths), key=lambda n: "status" not in n)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest))
        for name in names:
            try:
                with paths[name].open("rb") as own, archive.open(name, "w", force_zip64=True) as to:
                    shutil.copyfileobj(own, to)
            except FileNotFoundError:
                raise InputError("The project changed meanwhile. Export it again.") from None


def is_project_file(file: BinaryIO) -> bool:
    start = file.read(30 + len(_MANIFEST))
    file.seek(0)
    return start.startswith(b"PK") and start.endswith(_MANIFEST.encode())


def import_project(workspace: Path, file: BinaryIO) -> Project:
    """Always a new project, so nothing is replaced. Unfinished work arrives as cancelled."""
    with new_item(workspace / "projects") as (draft, folder):
        try:
            with zipfile.ZipFile(file) as archive:
                chosen = _unpack(archive, draft)
        except InputError:
            raise
        except _MISREAD as error:
            raise InputError(_DAMAGED) from error
        project = Project(draft)
        try:
            if project.record().has_table:
                columns = project.record().columns
                columns.applied_to(project.rows(columns))
        except InputError as error:
            raise InputError(_DAMAGED) from error
        _bring_to_rest(project, chosen)
    return Project(folder)


def _unpack(archive: zipfile.ZipFile, folder: Path) -> object:
    parts = archive.infolist()
    size = sum(part.file_size for part in parts)
    is_odd = any(p.file_size > _MOST_JSON_BYTES for p in parts if p.filename.endswith(".json"))
    if len(parts) > _MOST_FILES or size > _MOST_BYTES or is_odd:
        raise InputError(
            f"A project's file can unpack to {_MOST_BYTES // 10**9} GB in {_MOST_FILES:,} parts. "
            "Delete some of its models or synthetic files, and export it again."
        )
    if size > shutil.disk_usage(folder).free:
        raise InputError(f"The project needs {size / 1e9:.1f} GB. Free some space on the disk.")
    if any(p.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for p in parts):
        raise InputError(_DAMAGED)
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format"] > FORMAT_VERSION:
        raise InputError("The project was exported by a newer ngm. Upgrade ngm.")
    for part in (part for part in parts if part.filename != _MANIFEST):
        if not _CONTENT.fullmatch(part.filename) or part.header_offset < 0:
            raise InputError(_DAMAGED)
        path = folder / part.filename
        for parent in (path.parent.parent, path.parent):
            parent.mkdir(mode=0o700, exist_ok=True)
        with archive.open(part) as content, replacing(path) as file:
            shutil.copyfileobj(content, file)
    return manifest["chosen"]


def _bring_to_rest(project: Project, chosen: object) -> None:
    for task in project.tasks():
        for stage in ("status", "check"):
            if not modified_ns(task.folder / f"{stage}.json"):
                continue
            try:
                if task.reported(stage).is_running:
                    task.report(Status(state="cancelled"), stage)
            except InputError:
                task.cancel()
    for job in project.jobs():
        if job.model_path.exists() and job.folder.name != chosen:
            os.utime(job.model_path, (0, 0))
