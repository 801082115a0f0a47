"""The arguments and options that several subcommands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Method(StrEnum):
    ci = "ci"
    uglad = "uglad"
    tabu = "tabu"


class Kind(StrEnum):
    ngm = "ngm"
    understudy = "understudy"
    bayesian = "bayesian"
    published = "published"


def out(help_text: str) -> object:
    return Option("--out", "--output", "-o", metavar="FILE", help=help_text, show_default=False)


Table = Annotated[Path, Argument(help="A CSV, Excel, Parquet, SPSS, Stata or SAS file.")]
ModelFile = Annotated[Path, Argument(help="A .ngm file, from `ngm fit` or the dashboard.")]
Findings = Annotated[
    list[str] | None,
    Argument(
        help="Such as smoker=yes, age=60..70, age=60.., payer!=private, or crea= for not recorded. "
        "Name a column twice for either state.",
        show_default=False,
    ),
]
Do = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="Set by intervention. The arrows must be causes."),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of an Excel workbook.")]
Catalog = Annotated[
    Path | None, Option(metavar="FILE", help="The .sas7bcat with a SAS file's value labels.")
]
SchemaFile = Annotated[
    Path | None, Option(metavar="FILE", help="How to read the columns; see `ngm columns`.")
]
LeaveOut = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Leave this column out. Repeat for more.")
]
Pictures = Annotated[
    Path | None, Option(metavar="PATH", help="The folder or ZIP with the pictures that cells name.")
]
GraphFile = Annotated[
    Path | None, Option(metavar="FILE", help="A graph. Without one, it is found in the table.")
]
ModelKind = Annotated[Kind, Option("--model", help="The kind of model.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
Level = Annotated[float, Option(metavar="SHARE", help="The level of the intervals.")]
State = Annotated[
    str | None, Option(metavar="LABEL", help="The outcome's state. Default: the rarer one.")
]
Device = Annotated[
    str, Option(metavar="NAME", help="cpu, cuda, or auto for CUDA where there is a card.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Port = Annotated[
    int | None, Option(min=1, max=65535, metavar="N", help="Default: the first free from 8501.")
]
Browser = Annotated[bool, Option(help="Open the dashboard in a browser.")]
Workspace = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="Where projects are kept. Default: your user data folder."),
]
