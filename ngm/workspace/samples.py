"""The public tables that ship with ngm, each with a graph."""

from dataclasses import dataclass, field
from pathlib import Path

from ngm.bundled import bundled
from ngm.graphs.files import read_graph
from ngm.tables.files import read_table
from ngm.tables.schema import Schema
from ngm.workspace import intake
from ngm.workspace.projects import Project


@dataclass(frozen=True)
class Sample:
    stem: str
    title: str
    summary: str
    credit: str
    orders: dict[str, list[str]] = field(default_factory=dict)

    def open_in(self, workspace: Path) -> Project:
        """A new project with this table and its graph."""
        folder = bundled("sample_data")
        table = read_table(folder / f"{self.stem}.csv")
        schema = Schema.infer(table)
        for name, states in self.orders.items():
            schema = schema.with_kind(name, "ordered", states)
        project = Project.create(workspace, self.title, table, schema)
        intake.add_graph(project, table, read_graph(folder / f"{self.stem}_graph.csv"), "sample")
        return project


SAMPLES = [
    Sample(
        "nhanes",
        "Adult health (NHANES)",
        "US adults in 2017–2018: weight, blood pressure, blood tests, habits and diagnoses.",
        "National Center for Health Statistics, CDC",
        {
            "Education": ["No diploma", "High school", "Some college", "College degree"],
            "Smoking": ["Never", "Former", "Current"],
            "Diabetes": ["No", "Borderline", "Yes"],
            "General health": ["Poor", "Fair", "Good", "Very good", "Excellent"],
        },
    ),
    Sample(
        "nhefs",
        "Quitting smoking (NHEFS)",
        "Smokers followed from 1971: who quit, how their weight changed, and who had died by 1992.",
        "National Center for Health Statistics; extract by Hernán and Robins",
        {
            "Education": ["No diploma", "High school", "Some college", "College degree"],
            "Exercise": ["Little or none", "Moderate", "Much"],
        },
    ),
    Sample(
        "asia",
        "Chest clinic (Asia)",
        "Simulated patients from the textbook network of tuberculosis, cancer and bronchitis.",
        "Network by Lauritzen and Spiegelhalter, 1988",
    ),
]
