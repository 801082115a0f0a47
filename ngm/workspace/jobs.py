"""The kinds of background work, each with the files that it leaves."""

from pathlib import Path

import pandas as pd

from ngm.analysis.fidelity.result import Fidelity
from ngm.analysis.ranking import Score
from ngm.analysis.validation.result import Validation
from ngm.workspace.graphs import SavedGraph
from ngm.workspace.records import (
    ComparisonOrder,
    EncodingOrder,
    Order,
    SearchOrder,
    Status,
    SynthesisOrder,
    ValidationOrder,
    read_record,
    read_shared,
)
from ngm.workspace.tasks import Task


class Job(Task):
    """Training a model, which then stays in the folder, and checking it."""

    PLACE = "models"
    MODEL_FILE = "model.ngm"

    def start_check(self) -> None:
        """Score a trained model that has no score. Training does so by itself."""
        self.resume("check")

    @property
    def model_path(self) -> Path:
        return self.folder / self.MODEL_FILE

    @property
    def twin_path(self) -> Path:
        """The model trained again on the same graph, without the held-out rows."""
        return self.folder / "twin.ngm"

    @property
    def own_graph_path(self) -> Path:
        return self.folder / "graph.json"

    @property
    def score_path(self) -> Path:
        return self.folder / "score.json"

    def order(self) -> Order:
        return read_shared(Order, self.order_path)

    def graph(self) -> SavedGraph:
        """The graph that the model uses."""
        path = self.own_graph_path
        return read_record(SavedGraph, path) if path.exists() else self.order().graph

    def score(self) -> Score | None:
        return read_record(Score, self.score_path) if self.score_path.exists() else None

    def check(self) -> Status | None:
        """Where the scoring stands, if it was ever started."""
        return self.status("check") if (self.folder / "check.json").exists() else None

    def is_being_checked(self) -> bool:
        check = self.check()
        return check is not None and check.is_running


class Search(Task):
    """Recovering a graph, which then joins the project's graphs."""

    PLACE = "searches"

    def order(self) -> SearchOrder:
        return read_shared(SearchOrder, self.order_path)


class ValidationJob(Task):
    """Training a model again in folds, and scoring one outcome beside other methods."""

    PLACE = "validations"
    TEST_FILE = "test.parquet"

    @property
    def test_path(self) -> Path:
        return self.folder / self.TEST_FILE

    @property
    def result_path(self) -> Path:
        return self.folder / "result.json"

    def order(self) -> ValidationOrder:
        return read_shared(ValidationOrder, self.order_path)

    def result(self) -> Validation | None:
        return read_record(Validation, self.result_path) if self.result_path.exists() else None


class SynthesisJob(Task):
    """Writing many synthetic rows to a file, or checking such rows against real ones."""

    PLACE = "syntheses"

    @property
    def result_path(self) -> Path:
        suffix = self.order().suffix
        return self.folder / (f"synthetic{suffix}" if suffix else "result.json")

    def order(self) -> SynthesisOrder:
        return read_shared(SynthesisOrder, self.order_path)

    def job(self) -> Job:
        return Job(self.folder.parent.parent / Job.PLACE / self.order().model)

    def fidelity(self) -> Fidelity:
        return read_record(Fidelity, self.result_path)


class EncodingJob(Task):
    """Turning a column's notes or pictures into vectors, after which it is modelled."""

    PLACE = "encodings"
    ARCHIVE_FILE = "pictures.zip"

    @property
    def archive_path(self) -> Path:
        return self.folder / self.ARCHIVE_FILE

    def order(self) -> EncodingOrder:
        return read_shared(EncodingOrder, self.order_path)


class ComparisonJob(Task):
    """Ranking the pairs on which some models disagree, perhaps after training two of its own."""

    PLACE = "comparisons"

    @property
    def pairs_path(self) -> Path:
        return self.folder / "pairs.parquet"

    @property
    def own_order_path(self) -> Path:
        """The order once more, with the models that the job started."""
        return self.folder / "models.json"

    def order(self) -> ComparisonOrder:
        own = self.own_order_path
        return read_record(ComparisonOrder, own if own.exists() else self.order_path)

    def trains_its_own(self) -> bool:
        return not read_shared(ComparisonOrder, self.order_path).models

    def jobs(self) -> list[Job]:
        return [Job(self.folder.parent.parent / Job.PLACE / name) for name in self.order().models]

    def pairs(self) -> pd.DataFrame | None:
        """`Comparison.pairs`. `favoured` holds the models' folder names, and is added last."""
        try:
            return pd.read_parquet(self.pairs_path)
        except (OSError, ValueError):
            return None

    def cancel(self) -> None:
        """Also stops the models that it is still training."""
        super().cancel()
        for job in self.jobs() if self.own_order_path.exists() else []:
            if job.status().is_running:
                job.cancel()


TASKS: list[type[Task]] = [SynthesisJob, ValidationJob, ComparisonJob, Search, EncodingJob, Job]
