"""The command, and the package as it is shipped."""

import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_server_is_private_whatever_the_users_own_settings(tmp_path):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "config.toml").write_text(
        '[server]\naddress = "0.0.0.0"\n[browser]\ngatherUsageStats = true\n'
    )
    code = """
import logging, pathlib, warnings
from streamlit import config, net_util
from streamlit.web.server.starlette.starlette_server import UvicornRunner
from ngm.server.launch import serve

UvicornRunner.run = lambda _: None
serve(None, False, pathlib.Path("workspace"))
names = "server.address", "browser.gatherUsageStats", "client.showErrorDetails"
print(*map(config.get_option, names), net_util.get_external_ip.__module__)
cell = "a patient's " + "value"
warnings.warn(cell)
try:
    int(cell)
except ValueError:
    logging.getLogger("streamlit.any").exception("Cannot read %s", cell)
"""
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout.split() == ["127.0.0.1", "False", "none", "ngm.server.launch"]
    assert "ValueError" in result.stderr and "UserWarning" in result.stderr
    assert "patient's value" not in result.stderr


def test_a_bad_workspace_gives_one_line(tmp_path):
    (tmp_path / "file").touch()
    command = [sys.executable, "-m", "ngm", "--workspace", tmp_path / "file"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert result.stderr.startswith("ngm: Cannot use") and result.stderr.count("\n") == 1


def test_the_first_pages_need_no_slow_library():
    code = "import sys, components.columns, ngm.workspace.samples\n"
    code += "assert not {'torch', 'scipy.special', 'scipy.sparse'} & sys.modules.keys()"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT / "app").returncode == 0


def test_the_wheel_keeps_everything_inside_the_package(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert all(name.startswith(("ngm/", "ngm_dashboard-")) for name in names)
    assert not any(name.endswith(".pyc") for name in names)
    needed = [
        "app/main.py",
        "viewer/viewer.js",
        "viewer/page.html",
        "sample_data/asia.csv",
        ".streamlit/config.toml",
    ]
    assert {f"ngm/{name}" for name in needed} <= set(names)
