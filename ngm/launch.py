"""Starting the dashboard's server with its privacy settings."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ngm.bundled import bundled
from ngm.workspace.folder import WORKSPACE_VARIABLE, prepare_workspace


def serve(port: int | None, browser: bool, workspace: Path | None) -> None:
    """Run until interrupted."""
    os.environ[WORKSPACE_VARIABLE] = str(prepare_workspace(workspace))
    # Threads that wait for each other stall badly while a job is training, and a click is small.
    os.environ["OMP_NUM_THREADS"] = "1"

    from streamlit import net_util
    from streamlit.web import bootstrap

    # On a connection from a foreign page, Streamlit would ask outside hosts for our address.
    for lookup in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, lookup, lambda: None)

    settings = tomllib.loads((bundled(".streamlit") / "config.toml").read_text(encoding="utf-8"))
    options = dict(_flattened(settings)) | {"server.port": port, "server.headless": not browser}
    bootstrap.load_config_options(options)
    bootstrap.run(str(bundled("app") / "main.py"), False, [], options)


def _flattened(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
