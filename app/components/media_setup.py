"""Bringing notes, pictures and embeddings into a project, on the Data and Graph pages."""

import re
from collections import defaultdict
from collections.abc import Callable

import streamlit as st

from components import account, progress, session, text
from ngm.errors import InputError
from ngm.tables.column import Column, Kind
from ngm.tables.media import hub
from ngm.tables.schema import Schema
from ngm.tables.values import Name, is_numeric
from ngm.workspace import intake, starting
from ngm.workspace.projects import Project
from ngm.workspace.records import ProjectRecord

_NOUNS = {"text": "notes", "image": "pictures"}
_HOLDS = {"text": "holds free text.", "image": "holds the names of pictures."}
_SIZES = {hub.DEFAULTS["text"]: ", about 90 MB", hub.DEFAULTS["image"]: ", about 90 MB"}
_MOST_OFFERS = 3
_FEWEST_PARTS = 4


def show_offers(project: Project, record: ProjectRecord, only_in_graph: bool = False) -> None:
    """The work under way, then each column that could be used."""
    busy = set()
    for task in project.encodings():
        if (status := task.status()).is_running:
            busy.add(task.order().column.name)
            progress.watch(task, "Getting ready")
        elif status.state == "cancelled":
            task.delete()  # with any archive of pictures
        elif status.state == "failed":
            with st.container(horizontal=True, vertical_alignment="center"):
                text.notice(
                    f"'{task.order().column.name}' was not added. {status.message}", "problem"
                )
                st.button("Dismiss", key=f"dismiss:{task.folder.name}", on_click=task.delete)
    nodes = record.graph.structure.names if record.graph else []
    offers = [
        (name, kind)
        for name, kind in _left_out_media(str(project.folder), record.columns, project).items()
        if name not in busy
        and (name in nodes or not (only_in_graph or record.columns.is_chosen(name)))
    ]
    if not offers:
        return
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        for name, kind in offers[:_MOST_OFFERS]:
            named = " The graph names it, but it is not used yet." * (name in nodes)
            with st.container(horizontal=True, vertical_alignment="center", width="content"):
                text.label(str(name), _HOLDS[kind] + named)
                with session.closable(f"Use the {_NOUNS[kind]}", f"{name!r}"):
                    show(project, record.columns[name], kind, "offer")


def show(project: Project, column: Column, kind: Kind, place: str) -> None:
    """Choosing the encoder, agreeing to its download, and bringing the pictures."""
    key, noun = f"{place}:{project.folder.name}:{column.name!r}:{kind}", _NOUNS[kind]
    usual = column.encoder if column.kind == kind else hub.DEFAULTS[kind]
    st.caption(f"A pretrained encoder reads the {noun} where ngm runs. They are sent nowhere.")
    archive, folder = None, ""
    if kind == "image":
        archive = st.file_uploader("The pictures, in a ZIP archive", key=f"zip:{key}")
        if not account.name():  # on a shared server, a folder could be anyone's
            folder = st.text_input("Or their folder on this computer", key=f"folder:{key}").strip()
    help_text = "A model's name on Hugging Face, or a folder that holds one."
    encoder = hub.full_name(
        st.text_input("Encoder", usual, key=f"encoder:{key}", help=help_text) or usual
    )
    try:
        is_here = hub.local_folder(encoder) is not None
    except InputError as error:
        text.notice(str(error), "warning")
        return
    if not is_here:
        text.aside(download_notice(encoder))
    wanted = Column(name=column.name, kind=kind, encoder=encoder, missing=column.missing)
    is_ready = kind == "text" or archive or folder or project.media.path(wanted).exists()
    action = f"Read the {noun}" if is_here else f"Download it and read the {noun}"
    if st.button(action, key=f"start:{key}", type="primary", disabled=not is_ready):
        content = archive.getvalue() if archive else None
        session.attempt(starting.encode, project, wanted, not is_here, content, folder.strip('"'))
        st.session_state.pop("wanted-kind", None)
        st.session_state.setdefault("popovers", 0)
        session.close_popovers()
        st.rerun()


def download_notice(encoder: str) -> str:
    return (
        f"This encoder is not here yet. It would be downloaded once from huggingface.co"
        f"{_SIZES.get(encoder, '')}. None of your data is sent."
    )


def offer_embedding(
    project: Project, schema: Schema, save: Callable[[Callable[[Schema], Schema]], None]
) -> None:
    """For columns that are numbered alike, such as emb_0 to emb_767."""
    table, taken = session.table_of(project), schema.parts
    groups: dict[str, list[Name]] = defaultdict(list)
    for name in (name for name in table if name not in taken):
        if (numbered := re.fullmatch(r"(.*?)[\W_]*\d[\d_]*", str(name))) and is_numeric(
            table[name]
        ):
            groups[numbered[1]].append(name)
    if not (groups := {stem: own for stem, own in groups.items() if len(own) >= _FEWEST_PARTS}):
        return
    with session.closable("Join columns", project.folder.name):
        st.caption("Columns that together describe one thing can be one variable: an embedding.")
        stem = st.selectbox(
            "Columns",
            list(groups),
            format_func=lambda s: f"{groups[s][0]} to {groups[s][-1]} ({len(groups[s]):,} columns)",
        )
        name = st.text_input("Name of the variable", stem or "Embedding").strip()
        if st.button("Join them", type="primary", disabled=not name):
            save(lambda own: own.with_embedding(name, groups[stem]))
            session.close_popovers()
            st.rerun()


@st.cache_resource(max_entries=8, show_spinner=False, hash_funcs={Schema: Schema.model_dump_json})
def _left_out_media(key: str, schema: Schema, _project: Project) -> dict[Name, Kind]:
    return intake.unused_media(session.table_of(_project), schema)
