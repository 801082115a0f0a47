"""The work of bringing a column of notes or pictures into a project."""

from pathlib import Path

from ngm.tables.media import hub, reading
from ngm.tables.media.pictures import find_pictures
from ngm.workspace import marks
from ngm.workspace.jobs import EncodingJob
from ngm.workspace.projects import Project
from ngm.workspace.running import Run


def encode(task: EncodingJob, project: Project, running: Run) -> None:
    """The column changes its kind last, so a schema never names vectors that are not there."""
    order, table = task.order(), project.table()
    column, values = order.column, table[order.column.name]
    if column.kind == "image":
        running.begin("Finding the pictures")
        names = column.changed(kind="category").cleaned(values)
        values = find_pictures(names, Path(order.folder) if order.folder else task.archive_path)
    column = reading.checked(column, values)
    if order.may_download:
        running.begin("Downloading the encoder")
        hub.fetch(column.encoder)
    running.begin(f"Reading the {'notes' if column.kind == 'text' else 'pictures'}")
    project.media.encode(column, values, running.on_progress, task.folder / marks.CHECKPOINT)
    running.begin("Adding the column")
    project.change_schema(table, lambda schema: schema.with_column(column))
    task.archive_path.unlink(missing_ok=True)
