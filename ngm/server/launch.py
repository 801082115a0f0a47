"""Starting the dashboard's server with its privacy settings."""

import contextlib
import html
import ipaddress
import os
import socket
import sys
import tempfile
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from ngm.bundled import bundled
from ngm.errors import InputError
from ngm.server import access
from ngm.server.logs import keep_values_out_of_logs
from ngm.server.team import Team
from ngm.server.token import TokenGate, new_token
from ngm.tables.media.hub import ASK_FIRST_VARIABLE
from ngm.workspace.folder import WORKSPACE_VARIABLE, prepare_workspace

LOOPBACK = "127.0.0.1"
_USUAL_PORTS = range(8501, 8601)


def serve(
    port: int | None,
    browser: bool,
    workspace: Path | None,
    host: str = LOOPBACK,
    login: Path | None = None,
    project: str = "",
) -> None:
    """Run until interrupted. `login` is a team's settings; without it, a token lets one user in."""
    host = LOOPBACK if host == "localhost" else host
    team = None if login is None else Team.read(login)
    if team is None and not _is_loopback(host):
        raise InputError(
            f"On '{host}', other computers could reach your data. That needs a login for each "
            "user: give its settings with --login FILE."
        )
    token, port = new_token(), _free_port(host, port)
    os.environ[WORKSPACE_VARIABLE] = str(workspace := prepare_workspace(workspace))
    os.environ[ASK_FIRST_VARIABLE] = "1"
    # Threads that wait for each other stall badly while a job is training, and a click is small.
    os.environ["OMP_NUM_THREADS"] = "1"

    import streamlit
    from starlette.middleware import Middleware
    from streamlit import net_util

    # On a connection from a foreign page, Streamlit would ask outside hosts for our address.
    for lookup in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, lookup, lambda: None)

    settings = tomllib.loads((bundled(".streamlit") / "config.toml").read_text(encoding="utf-8"))
    options = dict(_flattened(settings)) | {"server.port": port, "server.address": host}
    if team is None:
        query = urlencode({"token": token} | ({"project": project} if project else {}))
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}/?{query}"
        options["server.allowedHosts"] = [*settings["server"]["allowedHosts"], host]
        options["server.baseUrlPath"] = ""
    else:
        address = team.address
        options |= team.server_options

    @contextlib.asynccontextmanager
    async def running(_: object) -> AsyncIterator[None]:
        print(f"ngm is running. Open this link, and stop it here with Ctrl-C:\n\n  {address}\n")
        sys.stdout.flush()
        threading.Thread(target=_keep_up, args=[workspace], daemon=True).start()
        with _opened(address) if browser and team is None else contextlib.nullcontext():
            yield

    access.begin(team)
    keep_values_out_of_logs()
    sys.argv = [script := str(bundled("app") / "main.py")]
    gates = [] if team else [Middleware(TokenGate, token=token, port=port)]
    app = streamlit.App(
        script, lifespan=running, middleware=gates, secrets=team.secrets if team else None
    )
    with contextlib.suppress(KeyboardInterrupt):
        app.run(config=options)


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return False


def _free_port(host: str, wanted: int | None) -> int:
    family, cause = socket.AF_INET6 if ":" in host else socket.AF_INET, ""
    for port in _USUAL_PORTS if wanted is None else [wanted]:
        try:
            socket.create_server((host, port), family=family).close()
            return port
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
    raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port.")


def _keep_up(workspace: Path) -> None:
    from ngm.workspace.upkeep import keep_up

    keep_up(workspace)


@contextlib.contextmanager
def _opened(address: str) -> Iterator[None]:
    """By way of a private file, because every user of a computer can read a command line."""
    # Not in the temporary folder or a hidden one, which a sandboxed browser cannot read.
    home = Path.home() if os.access(Path.home(), os.W_OK) else None
    handle, name = tempfile.mkstemp(".html", "ngm-open-", home)
    with os.fdopen(handle, "w", encoding="utf-8") as file:
        file.write(f'<meta http-equiv="refresh" content="0;url={html.escape(address)}">')
    page = Path(name)
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
    removal = threading.Timer(60, page.unlink, kwargs={"missing_ok": True})
    removal.daemon = True
    removal.start()
    try:
        yield
    finally:
        page.unlink(missing_ok=True)


def _flattened(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
