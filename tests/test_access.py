"""Who gets in, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

import browser
import ngm
from ngm.server.team import Team
from provider import USERS, provider

SETTINGS = """
[auth]
redirect_uri = "{address}/oauth2callback"
cookie_secret = "0123456789abcdef0123456789abcdef"
client_id = "ngm"
client_secret = "secret"
server_metadata_url = "{metadata}"

[ngm]
allowed = ["@example.org"]
"""
OPEN_SOCKET = """url => new Promise(done => {
    const socket = new WebSocket(url);
    socket.onopen = () => done(true);
    socket.onerror = () => done(false);
})"""


def another_browser(ui, url):
    other = browser.Dashboard(ui.page.context.browser.new_context().new_page())
    other.page.goto(url)
    return other


def test_no_token_no_data(ui, survey, tmp_path):
    ui.upload(survey)
    ui.sees("600 rows read")
    assert "token" not in ui.page.url
    ui.page.reload()
    ui.sees("600 rows read")
    ui.press("Project")
    with ui.page.expect_download() as download:
        ui.press("Export the project")

    home = ui.page.url.partition("?")[0]
    stranger = another_browser(ui, ui.page.url)
    stranger.sees("This dashboard is private")
    for url in (download.value.url, f"{home}?token=wrong", f"{home}?token=", f"{home}what_if"):
        assert stranger.page.request.get(url).status == 403
    stream = f"ws{home.removeprefix('http')}_stcore/stream"
    assert ui.page.evaluate(OPEN_SOCKET, stream) and not stranger.page.evaluate(OPEN_SOCKET, stream)

    ui.page.keyboard.press("Escape")
    ui.press("Other tables")
    ui.upload(download.value.path())
    ui.sees("600 rows read")
    assert len(list((tmp_path / "workspace" / "projects").iterdir())) == 2


@pytest.mark.skipif(browser.find_chromium() is None, reason="no Chromium or Chrome found")
def test_each_user_of_a_team_sees_only_their_own_projects(tmp_path, survey):
    home = f"http://127.0.0.1:{(port := browser.free_port())}"

    def sign_in(ui, user):
        ui.page.get_by_role("button", name="Sign in").click()
        ui.page.get_by_role("link", name=user).click()

    with provider() as metadata:
        (login := tmp_path / "login.toml").write_text(
            SETTINGS.format(address=home, metadata=metadata)
        )
        with (
            browser.server(tmp_path / "workspace", tmp_path, "--login", login, port=port),
            browser.dashboard(port, "") as first,
        ):
            sign_in(first, USERS[0])
            first.sees(f"Signed in as {USERS[0]}")
            first.upload(survey)
            first.sees("600 rows read")
            first.page.reload()
            first.sees("600 rows read")
            link = first.page.url
            assert "project=" in link

            second = another_browser(first, link.replace("/?", "/graph?"))
            sign_in(second, USERS[1])
            second.sees(f"Signed in as {USERS[1]}")
            second.page.goto(link)
            second.sees(f"Signed in as {USERS[1]}")
            expect(second.page.get_by_text("survey.csv")).to_have_count(0)
            second.press("Open")
            second.sees("Adult health (NHANES)")
            first.press("Other tables")
            first.sees("survey.csv · 600 rows")
            expect(first.page.get_by_text(re.compile(r"NHANES\) · "))).to_have_count(0)

            tab = browser.Dashboard(second.page.context.new_page())
            tab.page.goto(home)
            tab.sees("rows read")
            second.page.get_by_role("link", name="Sign out").click()
            tab.sees("You have signed out in another tab")
            sign_in(second, USERS[2])
            second.sees("may not use this server")
    assert len(list((tmp_path / "workspace" / "users").iterdir())) == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("client_id", "client", "lacks 'client_id'"),
        ("0123456789abcdef0", "", "could be guessed"),
        ("https://ngm", "http://ngm", "unencrypted"),
        ("allowed", "alowed", "cannot use 'alowed'"),
        ("[ngm]", "", "cannot use 'allowed'"),
        ('["@example.org"]', "[]", "write 'allowed' like"),
        ('"ngm"', "ngm", "not valid TOML"),
    ],
)
def test_unsafe_login_settings_are_refused(tmp_path, old, new, message):
    settings = SETTINGS.format(address="https://ngm.example.org", metadata="https://example.org/m")
    (tmp_path / "login.toml").write_text(settings.replace(old, new))
    with pytest.raises(ngm.InputError, match=message):
        Team.read(tmp_path / "login.toml")


def test_only_proven_addresses_of_the_listed_domain_are_admitted():
    team = Team({}, ("@example.org",))
    assert team.admits({"email": "A@Example.org"})
    for email in ("a@notexample.org", "a@example.org.com", "a@example.org@example.com", None):
        assert not team.admits({"email": email})
    assert not team.admits({"email": "a@example.org", "email_verified": False})
