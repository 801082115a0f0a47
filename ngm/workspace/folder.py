"""The workspace folder and its format version."""

import contextlib
import hashlib
import json
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from ngm.errors import InputError
from ngm.storage import DRAFT, ERASED, erase, write_atomically, writing

FORMAT_VERSION = 1
WORKSPACE_VARIABLE = "NGM_WORKSPACE"

_MARKER, _USERS = "workspace.json", "users"
_SECONDS_UNTIL_ABANDONED = 600


def prepare_workspace(folder: Path | None = None) -> Path:
    """Create or check a workspace: `folder`, else `$NGM_WORKSPACE`, else the user's own."""
    default = os.environ.get(WORKSPACE_VARIABLE) or platformdirs.user_data_dir("ngm", False)
    folder = Path(folder or default).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (marker := folder / _MARKER).exists():
            if not any(folder.iterdir()):  # a folder with other things in it may be shared
                folder.chmod(0o700)
            write_atomically(marker, json.dumps({"format": FORMAT_VERSION}).encode())
        _private(folder / "projects")
        newer = json.loads(marker.read_bytes())["format"] > FORMAT_VERSION
    except OSError as error:
        raise InputError(
            f"Cannot use '{folder}' as a workspace ({error.strerror}). Choose another with "
            "--workspace."
        ) from error
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"'{marker}' is damaged. Delete that file, which holds no data."
        ) from error
    if newer:
        raise InputError(f"The workspace '{folder}' was made by a newer ngm. Upgrade ngm.")
    return folder


def users_workspace(shared: Path, issuer: str, subject: str) -> Path:
    """One user's own. An e-mail address can pass to another person, and these two cannot."""
    name = hashlib.sha256(json.dumps([issuer, subject]).encode()).hexdigest()[:32]
    with writing(shared):
        return prepare_workspace(_private(shared / _USERS) / name)


def workspaces_in(shared: Path) -> list[Path]:
    return [shared, *item_folders(shared / _USERS, _MARKER)]


def queue_folder(workspace: Path) -> Path:
    """The users of one server share its cores, and so its queue."""
    shared = workspace.parent.parent
    is_users = workspace.parent.name == _USERS and (shared / _MARKER).exists()
    return _private((shared if is_users else workspace) / "queue")


@contextlib.contextmanager
def new_item(parent: Path) -> Iterator[tuple[Path, Path]]:
    """A private draft folder, and the place that it takes if the block ends well.

    Names sort by age and say nothing about the content.
    """
    folder = parent / f"{time.time_ns():020d}-{secrets.token_hex(3)}"
    draft = parent / f"{DRAFT}{folder.name}"
    try:
        with writing(parent):
            parent.mkdir(mode=0o700, exist_ok=True)
            draft.mkdir(mode=0o700)
            yield draft, folder
            draft.rename(folder)
    finally:
        erase(draft)


def item_folders(parent: Path, record: str) -> list[Path]:
    """The complete items under `parent`, newest first."""
    return sorted((path.parent for path in parent.glob(f"[!.]*/{record}")), reverse=True)


def sweep(workspace: Path) -> None:
    """Remove what a killed process left half written or half deleted, which can hold rows."""
    for parent, folders, files in os.walk(workspace / "projects"):
        for path in (Path(parent, name) for name in (*folders, *files) if name[0] == "."):
            latest = max(map(modified_ns, [path, *path.rglob("*")]))
            is_old = time.time() - latest / 1e9 > _SECONDS_UNTIL_ABANDONED
            if path.name.startswith(ERASED) or (path.name.startswith(DRAFT) and is_old):
                erase(path)


def modified_ns(path: Path) -> int:
    """0 if there is no such file."""
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0


def _private(folder: Path) -> Path:
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.stat().st_mode & 0o077:  # as after copying it from a backup
        folder.chmod(0o700)
    return folder
