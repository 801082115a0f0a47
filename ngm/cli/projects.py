"""The dashboard, and the subcommands that move files in and out of its workspace."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

import ngm
from ngm.cli import options as o
from ngm.cli import output
from ngm.errors import InputError, listing
from ngm.wording import count

if TYPE_CHECKING:
    from ngm.workspace.projects import Project

AnyFile = Annotated[Path, Argument(help="A table, a .ngm model or an exported project.")]
ItsModel = Annotated[
    Path | None, Option(metavar="FILE", help="A .ngm model of this table, to open with it.")
]


def dashboard(
    context: Context,
    port: o.Port = None,
    browser: o.Browser = True,
    workspace: o.Workspace = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Other addresses need --login.")
    ] = "127.0.0.1",
    login: Annotated[
        Path | None, Option(metavar="FILE", help="A team's OpenID Connect settings, in TOML.")
    ] = None,
) -> None:
    """What-if queries, predictions and synthetic rows from one model of a table.

    Without a command, ngm opens the dashboard, for you alone.
    """
    if context.invoked_subcommand is None:
        from ngm.server.launch import serve

        serve(port, browser, workspace, host, login)
    elif port or workspace or login or not browser or host != "127.0.0.1":
        raise InputError(f"Put the options after '{context.invoked_subcommand}'. See its --help.")


def open_in_dashboard(
    file: AnyFile,
    model: ItsModel = None,
    sheet: o.Sheet = None,
    catalog: o.Catalog = None,
    pictures: o.Pictures = None,
    port: o.Port = None,
    browser: o.Browser = True,
    workspace: o.Workspace = None,
) -> None:
    """Make a project of a file, and open the dashboard on it."""
    from ngm.server.launch import serve

    project = _imported(file, model, sheet, catalog, pictures, workspace)
    serve(port, browser, workspace, project=project.folder.name)


def import_file(
    file: AnyFile,
    model: ItsModel = None,
    sheet: o.Sheet = None,
    catalog: o.Catalog = None,
    pictures: o.Pictures = None,
    workspace: o.Workspace = None,
    as_json: o.Json = False,
) -> None:
    """Make a project of a file, for the dashboard's list."""
    project = _imported(file, model, sheet, catalog, pictures, workspace)
    record = project.record()
    output.notes(notes := record.notes + record.columns.notes)
    content = {"project": project.folder.name, "name": record.name, "rows": record.rows}
    text = f"Made the project '{record.name}', of {count(record.rows, 'row')}."
    output.result(as_json, content | {"notes": notes}, text)


def export(
    project: Annotated[str, Argument(help="The project's name, or its id.")],
    out: Annotated[Path, o.out("The file, ending in .ngmproject.")],
    workspace: o.Workspace = None,
    as_json: o.Json = False,
) -> None:
    """Write a project to one file, its patients' rows included."""
    from ngm.storage import replacing
    from ngm.workspace.archive import SUFFIX, export_project
    from ngm.workspace.folder import prepare_workspace
    from ngm.workspace.projects import Project

    output.check_target(out, [], [SUFFIX])
    if workspace is not None and not workspace.is_dir():
        raise InputError(f"There is no workspace '{workspace}'. Check the path.")
    names = {own: own.name() for own in Project.all_in(prepare_workspace(workspace))}
    found = [own for own, name in names.items() if project in (name, own.folder.name)]
    if len(found) > 1:
        ids = listing(own.folder.name for own in found)
        raise InputError(f"Several projects have that name. Give an id; newest first: {ids}.")
    if not found:
        choice = f"Choose one of {listing(names.values(), 20)}" if names else "Check --workspace"
        raise InputError(f"There is no project '{project}'. {choice}.")
    with output.progress("Exporting"), replacing(out) as file:
        export_project(found[0], file)
    output.result(as_json, {"file": out}, f"Wrote '{names[found[0]]}' to {out}.")


def _imported(
    path: Path,
    model: Path | None,
    sheet: str | None,
    catalog: Path | None,
    pictures: Path | None,
    folder: Path | None,
) -> "Project":
    from ngm.cli.inputs import with_pictures
    from ngm.tables.sources import opened
    from ngm.workspace.folder import prepare_workspace
    from ngm.workspace.intake import open_file, project_of

    if pictures and not model:
        raise InputError("--pictures goes with --model. Without one, name them on the Data page.")
    workspace = prepare_workspace(folder)
    with output.progress("Reading the file"):
        if model is None:
            with opened(path) as file:
                project = open_file(workspace, path.name, file, sheet, catalog)
        else:
            table = ngm.read_table(path, sheet=sheet, catalog=catalog)
            own = ngm.load(model)
            project = project_of(
                workspace, path.name, own, with_pictures(table, own.schema, pictures)
            )
    project.mark_opened()
    return project
