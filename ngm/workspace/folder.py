"""The workspace folder and its format version."""

import json
import os
import secrets
import time
from pathlib import Path

import platformdirs

from ngm.errors import InputError
from ngm.storage import write_atomically

FORMAT_VERSION = 1
WORKSPACE_VARIABLE = "NGM_WORKSPACE"


def prepare_workspace(folder: Path | None = None) -> Path:
    """Create or check a workspace: `folder`, else `$NGM_WORKSPACE`, else the user's own."""
    default = os.environ.get(WORKSPACE_VARIABLE) or platformdirs.user_data_dir("ngm", False)
    folder = Path(folder or default).expanduser().resolve()
    marker = folder / "workspace.json"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / "projects").mkdir(mode=0o700, exist_ok=True)
        if not marker.exists():
            write_atomically(marker, json.dumps({"format": FORMAT_VERSION}).encode())
        newer = json.loads(marker.read_bytes())["format"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"Cannot use '{folder}' as a workspace ({error}). Choose another with --workspace."
        ) from error
    if newer:
        raise InputError(f"The workspace '{folder}' was made by a newer ngm. Upgrade ngm.")
    return folder


def new_item_folder(parent: Path) -> Path:
    """A fresh private folder. Names sort by age and say nothing about the content."""
    folder = parent / f"{time.time_ns():020d}-{secrets.token_hex(3)}"
    try:
        folder.mkdir(mode=0o700, parents=True)
    except OSError as error:
        raise InputError(f"Cannot write in '{parent}': {error.strerror}. Check it.") from error
    return folder


def item_folders(parent: Path, record: str) -> list[Path]:
    """The complete items under `parent`, newest first. An item's record is written last."""
    return sorted((path.parent for path in parent.glob(f"*/{record}")), reverse=True)
