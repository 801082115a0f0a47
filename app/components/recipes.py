"""Choosing which model to train, and naming each kind in plain words."""

import re

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from components import text
from ngm.errors import InputError
from ngm.models.published.options import PublishedOptions
from ngm.workspace.jobs import Job
from ngm.workspace.records import Recipe

UNCALIBRATED = (
    "This is the NGM as published, kept for comparison. Its percentages can be far from the true "
    "rates: do not act on them."
)
_KINDS = {
    ("ngm", None): (
        "NGM",
        "Recommended. Learns each column from its neighbours, and follows the graph exactly.",
    ),
    ("understudy", "reg"): (
        "Understudy (REG)",
        "One network for all columns, penalised when it uses a finding that the graph rules out.",
    ),
    ("understudy", "cor"): (
        "Understudy (COR)",
        "One network for all columns, taught to ignore findings that the graph rules out.",
    ),
    ("understudy", None): ("Understudy (plain)", "One network for all columns. Ignores the graph."),
    ("bayesian", None): (
        "Bayesian network",
        "The classic method: counts rows along the graph's arrows. Quick, but it cuts each number "
        "into five bands and treats all values in a band alike.",
    ),
    ("published", None): (
        "NGM as published",
        "The paper's own algorithms, for comparison. Its percentages are not true rates.",
    ),
}
# Each option's label, help, and the words for its values.
_CHOICES = {
    "mixed_types": (
        "Mixed column types",
        "How categories and numbers enter the network.",
        {
            "projections": "Projection modules (Eq. 3)",
            "penalties": "Penalised projections (Eq. 4)",
            "one-hot": "Directly, one-hot (Eq. 2)",
        },
    ),
    "activation": ("Activation", "The bend between layers.", {"tanh": "tanh", "relu": "ReLU"}),
    "norm": ("Penalty norm", "How forbidden paths are added up.", {"l2": "L2", "l1": "L1"}),
    "inference": (
        "Inference",
        "How unknown values are found from the findings (Algorithm 2).",
        {"message-passing": "Message passing", "gradient": "Gradient descent"},
    ),
}


def title(recipe: Recipe) -> str:
    return _KINDS[recipe.kind, recipe.structure][0]


def full_title(job: Job) -> str:
    """Such as "2: NGM (BN graph)". It holds a name that the user chose, so it must be escaped."""
    order, graph = job.order(), job.graph()
    edits = f", {text.count(len(graph.edits), 'edit')}" if graph.edits else ""
    return f"{order.number}: {title(order.recipe)} ({graph.name}{edits})"


def short_titles(jobs: list[Job]) -> dict[str, str]:
    """By folder: the graphs' names, the kinds of model, or whatever else tells these apart."""
    kinds, graphs = [title(job.order().recipe) for job in jobs], [job.graph().name for job in jobs]
    names = graphs if len(set(kinds)) == 1 else kinds
    if len(set(names)) < len(jobs):
        names = list(map(full_title, jobs))
    return {job.folder.name: name for job, name in zip(jobs, names, strict=True)}


def summary(recipe: Recipe) -> str:
    return _KINDS[recipe.kind, recipe.structure][1]


def settings(options: PublishedOptions) -> str:
    parts = [f"{label}: {words[getattr(options, n)]}" for n, (label, _, words) in _CHOICES.items()]
    parts += [
        f"Hidden layers: {', '.join(map(str, options.hidden or ['twice the inputs']))}",
        f"λ: {options.penalty_weight}",
        f"Bins: {options.bins or 'none'}",
    ]
    return " · ".join(parts)


def choose(choice: DeltaGenerator, about: DeltaGenerator) -> tuple[Recipe, int]:
    """The recipe and the seed. Advanced choices appear below the two columns."""
    with st.expander("Advanced choices"):
        left, right = st.columns([1, 3], vertical_alignment="bottom")
        seed = left.number_input(
            "Seed", 0, 2**31, help="The same table, graph and seed give the same model."
        )
        published = right.toggle(
            "Train the NGM as published",
            help="Neural Graphical Models by Shrivastava and Chajewska, to the letter.",
        )
        kinds = [kind for kind in _KINDS if (kind[0] == "published") == published]
        kind, structure = choice.selectbox(
            "Kind of model", kinds, format_func=lambda kind: _KINDS[kind][0], disabled=published
        )
        about.caption(_KINDS[kind, structure][1])
        options = _published_options() if published else None
    return Recipe.model_validate({"kind": kind, "structure": structure, "options": options}), seed


def _published_options() -> PublishedOptions:
    options: dict[str, object] = {
        name: column.selectbox(label, list(words), format_func=words.__getitem__, help=help)
        for column, (name, (label, help, words)) in zip(
            st.columns(4), _CHOICES.items(), strict=True
        )
    }
    layers, rule, weight, bins = st.columns(4)
    widths = layers.text_input(
        "Hidden layers",
        placeholder="One, twice as wide as the input",
        help="The width of each layer, such as 100, 100.",
    )
    updated = (
        rule.selectbox(
            "Penalty weight λ",
            ["Fixed", "Updated each epoch"],
            help="Updated, λ is the squared norm of the forbidden paths (Algorithm 1).",
        )
        != "Fixed"
    )
    fixed = weight.number_input("Fixed λ", 0.001, 1_000.0, 1.0, 0.5, "%g", disabled=updated)
    options["bins"] = bins.number_input(
        "Bins for numbers",
        2,
        64,
        None,
        placeholder="None",
        help="Numbers enter as this many bins, and leave as real values.",
    )
    if not re.fullmatch(r"[0-9,;\s]*", widths):
        raise InputError("Give the hidden layers as whole numbers, such as 100, 100.")
    options["hidden"] = tuple(re.findall(r"[0-9]+", widths)) or None
    return PublishedOptions(penalty_weight="updated" if updated else fixed, **options)
