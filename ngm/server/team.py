"""A team's login settings, in the form of Streamlit's own secrets file."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import SplitResult, urlsplit

from ngm.errors import InputError, listing
from ngm.tables.sources import decode, read_bytes

_NEEDED = ["redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url"]
_CALLBACK = "/oauth2callback"
_SHORTEST_SECRET = 32
_MOST_BYTES = 1_000_000


@dataclass(frozen=True)
class Team:
    """`allowed` holds e-mail addresses and "@domain"s. If empty, the provider alone decides."""

    auth: dict[str, Any]
    allowed: tuple[str, ...]

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            settings = tomllib.loads(decode(read_bytes(path, _MOST_BYTES)))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"'{path}' is not valid TOML ({error}). Mend that line.") from None
        auth, own = settings.get("auth"), settings.get("ngm", {})
        auth = auth if isinstance(auth, dict) else {}
        if absent := [key for key in _NEEDED if not (isinstance(auth.get(key), str) and auth[key])]:
            raise InputError(f"'{path}' lacks {listing(absent)} under [auth]. Add each as text.")
        # A misspelled or misplaced list would let everyone in.
        strangers = {*settings} - {"auth", "ngm"} | {*auth} & {"allowed"}
        if not isinstance(own, dict) or (strangers := strangers | {*own} - {"allowed"}):
            raise InputError(
                f"ngm cannot use {listing(sorted(strangers) or ['ngm'])} in '{path}'. Keep only "
                "[auth], and 'allowed' under [ngm]."
            )
        allowed = own.get("allowed", ["@"])
        is_list = isinstance(allowed, list) and allowed
        if not is_list or not all(isinstance(entry, str) and "@" in entry for entry in allowed):
            raise InputError(
                f"In '{path}', write 'allowed' like [\"ann@example.org\", \"@example.org\"]."
            )
        team = cls(auth, tuple(entry.strip().casefold() for entry in own.get("allowed", [])))
        team._check(path)
        return team

    @property
    def address(self) -> str:
        return self.auth["redirect_uri"].removesuffix(_CALLBACK) + "/"

    @property
    def secrets(self) -> dict[str, Any]:
        return {"auth": self.auth}

    @property
    def server_options(self) -> dict[str, object]:
        place = urlsplit(self.address)
        return {
            "server.allowedHosts": [place.hostname, "127.0.0.1", "localhost"],
            "server.corsAllowedOrigins": [f"{place.scheme}://{place.netloc}"],
            "server.baseUrlPath": place.path.strip("/"),
        }

    def admits(self, user: Mapping[str, object]) -> bool:
        email = str(user.get("email") or "").casefold()
        if not self.allowed:
            return True
        is_unproven = str(user.get("email_verified")).lower() == "false"
        return not is_unproven and bool({email, email[email.rfind("@") :]} & {*self.allowed})

    def _check(self, path: Path) -> None:
        if len(self.auth["cookie_secret"]) < _SHORTEST_SECRET:
            raise InputError(
                f"The cookie_secret in '{path}' could be guessed. Use {_SHORTEST_SECRET} or more "
                "random characters."
            )
        if not self.auth["redirect_uri"].endswith(_CALLBACK):
            raise InputError(f"End the redirect_uri in '{path}' with {_CALLBACK}.")
        for key in ("redirect_uri", "server_metadata_url"):
            try:
                is_safe = _is_encrypted_or_local(urlsplit(self.auth[key]))
            except ValueError:
                is_safe = False
            if not is_safe:
                raise InputError(
                    f"The {key} in '{path}' would cross the network unencrypted. Use https://."
                )


def _is_encrypted_or_local(place: SplitResult) -> bool:
    is_local = place.scheme == "http" and place.hostname in ("127.0.0.1", "localhost", "::1")
    return is_local or (place.scheme == "https" and bool(place.hostname))
