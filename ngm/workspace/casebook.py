"""What a project remembers of the questions put to it: the open case, scenarios and the outcome."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ngm.errors import InputError
from ngm.graphs.structure import Structure
from ngm.storage import lock
from ngm.tables.rules.kinds import Rule
from ngm.tables.values import Name, State
from ngm.workspace.records import Case, Notebook, read_record, write_record
from ngm.workspace.shelf import checked_name


@dataclass(frozen=True)
class Casebook:
    folder: Path

    def open_case(self) -> Case:
        """Empty if none was saved, or if its file is damaged: it is only the last clicks."""
        with contextlib.suppress(InputError):
            return read_record(Case, self.folder / "case.json")
        return Case()

    def set_open_case(self, case: Case) -> None:
        write_record(case, self.folder / "case.json")

    def notebook(self) -> Notebook:
        path = self.folder / "notebook.json"
        remedy = "the file, and with it the scenarios and your own rules"
        return read_record(Notebook, path, remedy) if path.exists() else Notebook()

    def take_over(self, notebook: Notebook) -> None:
        self._change(lambda _: dict(notebook))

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

    def is_causal(self, structure: Structure) -> bool:
        return structure in self.notebook().causal

    def affirm(self, structure: Structure, is_causal: bool) -> None:
        """It holds for exactly these arrows, so an edited graph must be affirmed again."""
        self._change(
            lambda n: {"causal": [s for s in n.causal if s != structure] + [structure] * is_causal}
        )

    def rules(self, proposed: list[Rule]) -> dict[Rule, bool]:
        """The user's own rules and then the proposed ones, each with whether it is in use."""
        notebook = self.notebook()
        dropped = set(notebook.dropped_rules)
        return {rule: rule not in dropped for rule in (*notebook.added_rules, *proposed)}

    def add_rule(self, rule: Rule) -> None:
        self._change(lambda n: {"added_rules": list(dict.fromkeys([rule, *n.added_rules]))})
        self.use_rules({rule: True})

    def use_rules(self, choices: Mapping[Rule, bool]) -> None:
        def changed(notebook: Notebook) -> dict:
            used = dict.fromkeys(notebook.dropped_rules, False) | dict(choices)
            return {"dropped_rules": [rule for rule, is_used in used.items() if not is_used]}

        self._change(changed)

    def _change(self, changes: Callable[[Notebook], dict]) -> None:
        with lock(self.folder / "notebook.lock"):
            notebook = self.notebook()
            write_record(
                notebook.model_copy(update=changes(notebook)), self.folder / "notebook.json"
            )
