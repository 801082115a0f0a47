"""How the launcher guards this process's server, for the pages to look up."""

from ngm.server.team import Team

is_guarded = False
team: Team | None = None
signed_out: dict[tuple[str, str], float] = {}  # when each user last did


def begin(with_login: Team | None) -> None:
    global is_guarded, team
    is_guarded, team = True, with_login
