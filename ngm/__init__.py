"""Neural Graphical Models: one model of a whole table, for what-if queries and synthetic rows."""

import importlib
from typing import TYPE_CHECKING

from ngm.errors import InputError

if TYPE_CHECKING:
    from ngm.analysis.answers import Answer, explain
    from ngm.analysis.comparison import Comparison
    from ngm.analysis.examples import closest_examples
    from ngm.analysis.fidelity.result import Fidelity
    from ngm.analysis.fidelity.run import check_synthetic
    from ngm.analysis.scenarios import Scenario, compare_scenarios
    from ngm.analysis.scores import compare
    from ngm.analysis.scoring import score_rows
    from ngm.analysis.validation.result import Validation
    from ngm.analysis.validation.run import validate
    from ngm.export import write_graph
    from ngm.graphs.files import read_graph
    from ngm.graphs.missing import missing_edges
    from ngm.graphs.recovery.search import recover_graph
    from ngm.models.bayesian import BayesianNetwork
    from ngm.models.loading import load
    from ngm.models.neural import NGM
    from ngm.models.published.model import PublishedNGM
    from ngm.models.published.options import PublishedOptions
    from ngm.models.understudy.model import Understudy
    from ngm.models.writing import write_sample
    from ngm.progress import Progress
    from ngm.report.document import report_html, write_report
    from ngm.report.fidelity import fidelity_html
    from ngm.tables.conditions import Between, Not, OneOf
    from ngm.tables.files import read_table
    from ngm.tables.media.pictures import find_pictures
    from ngm.tables.rules.kinds import Formula, Implication, Ordering
    from ngm.tables.schema import Schema

__all__ = [
    "NGM",
    "Answer",
    "BayesianNetwork",
    "Between",
    "Comparison",
    "Fidelity",
    "Formula",
    "Implication",
    "InputError",
    "Not",
    "OneOf",
    "Ordering",
    "Progress",
    "PublishedNGM",
    "PublishedOptions",
    "Scenario",
    "Schema",
    "Understudy",
    "Validation",
    "check_synthetic",
    "closest_examples",
    "compare",
    "compare_scenarios",
    "explain",
    "fidelity_html",
    "find_pictures",
    "load",
    "missing_edges",
    "read_graph",
    "read_table",
    "recover_graph",
    "report_html",
    "score_rows",
    "validate",
    "write_graph",
    "write_report",
    "write_sample",
]

# Imported on first use: PyTorch takes seconds to load, and the dashboard's first page needs none.
_MODULES = {
    "NGM": "ngm.models.neural",
    "BayesianNetwork": "ngm.models.bayesian",
    "Between": "ngm.tables.conditions",
    "Not": "ngm.tables.conditions",
    "OneOf": "ngm.tables.conditions",
    "Comparison": "ngm.analysis.comparison",
    "Progress": "ngm.progress",
    "PublishedNGM": "ngm.models.published.model",
    "PublishedOptions": "ngm.models.published.options",
    "Schema": "ngm.tables.schema",
    "Understudy": "ngm.models.understudy.model",
    "compare": "ngm.analysis.scores",
    "Answer": "ngm.analysis.answers",
    "explain": "ngm.analysis.answers",
    "Scenario": "ngm.analysis.scenarios",
    "compare_scenarios": "ngm.analysis.scenarios",
    "score_rows": "ngm.analysis.scoring",
    "Validation": "ngm.analysis.validation.result",
    "validate": "ngm.analysis.validation.run",
    "report_html": "ngm.report.document",
    "write_report": "ngm.report.document",
    "Formula": "ngm.tables.rules.kinds",
    "Implication": "ngm.tables.rules.kinds",
    "Ordering": "ngm.tables.rules.kinds",
    "write_sample": "ngm.models.writing",
    "check_synthetic": "ngm.analysis.fidelity.run",
    "Fidelity": "ngm.analysis.fidelity.result",
    "fidelity_html": "ngm.report.fidelity",
    "closest_examples": "ngm.analysis.examples",
    "find_pictures": "ngm.tables.media.pictures",
    "load": "ngm.models.loading",
    "missing_edges": "ngm.graphs.missing",
    "read_graph": "ngm.graphs.files",
    "read_table": "ngm.tables.files",
    "recover_graph": "ngm.graphs.recovery.search",
    "write_graph": "ngm.export",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'ngm' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
