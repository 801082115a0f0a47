"""What a project remembers of the questions put to it: the open case, scenarios and the outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from ngm.errors import InputError
from ngm.graphs.structure import Structure
from ngm.tables.schema import Name, State
from ngm.workspace.records import Case, Notebook, read_record, write_record
from ngm.workspace.shelf import checked_name


@dataclass(frozen=True)
class Casebook:
    folder: Path

    def open_case(self) -> Case:
        path = self.folder / "case.json"
        return read_record(Case, path) if path.exists() else Case()

    def set_open_case(self, case: Case) -> None:
        write_record(case, self.folder / "case.json")

    def notebook(self) -> Notebook:
        path = self.folder / "notebook.json"
        return read_record(Notebook, path) if path.exists() else Notebook()

    def add_scenario(self, name: str, case: Case) -> None:
        name = checked_name(name, "scenario")

        def added(notebook: Notebook) -> dict:
            if name in notebook.scenarios:
                raise InputError(f"Another scenario is called '{name}'. Choose another name.")
            return {"scenarios": notebook.scenarios | {name: case}}

        self._change(added)

    def remove_scenario(self, name: str) -> None:
        self._change(lambda n: {"scenarios": {k: c for k, c in n.scenarios.items() if k != name}})

    def put_first(self, name: str) -> None:
        """The first scenario is the one that the others are compared with."""
        self._change(
            lambda n: {"scenarios": dict(sorted(n.scenarios.items(), key=lambda s: s[0] != name))}
        )

    def set_outcome(self, name: Name | None, state: State | None = None) -> None:
        self._change(lambda _: {"outcome": () if name is None else (name, state)})

    def affirm(self, structure: Structure, is_causal: bool) -> None:
        """It holds for exactly these arrows, so an edited graph must be affirmed again."""
        self._change(
            lambda n: {"causal": [s for s in n.causal if s != structure] + [structure] * is_causal}
        )

    def _change(self, changes: Callable[[Notebook], dict]) -> None:
        with FileLock(self.folder / "notebook.lock"):
            notebook = self.notebook()
            write_record(
                notebook.model_copy(update=changes(notebook)), self.folder / "notebook.json"
            )
