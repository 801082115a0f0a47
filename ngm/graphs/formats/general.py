"""General graph formats, through their libraries: DOT, GraphML and GML."""

import itertools
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element, ParseError, tostring

import networkx as nx

from ngm.errors import InputError
from ngm.graphs.formats.causal import quoted, unquoted
from ngm.graphs.formats.drawing import MEASURES, Drawing
from ngm.graphs.structure import edges_of

_MOST_DOT_CHARACTERS = 1_000_000
_DIRECTIONS = {"forward": "directed", "back": "<-", "none": "undirected", "both": "bidirected"}


def read_dot(text: str, drawing: Drawing) -> None:
    # pydot builds its grammar on import, and its public parser prints errors.
    from pydot.dot_parser import GraphParser
    from pyparsing import ParseBaseException

    if len(text) > _MOST_DOT_CHARACTERS:
        raise InputError("A DOT file can hold up to 1 MB. Save the graph as GraphML or CSV.")
    try:
        graphs = GraphParser.parser.parse_string(text, parse_all=True)
    except ParseBaseException as error:
        raise InputError(
            f"The DOT file cannot be read near line {error.lineno}. Check its braces and quotes, "
            "and use -> in a digraph and -- in a graph."
        ) from error
    if len(graphs) > 1:
        raise InputError("The DOT file holds several graphs. Keep one.")
    direction = "forward" if graphs[0].get_type() == "digraph" else "none"
    _read_dot_block(graphs[0].obj_dict, {"dir": direction}, drawing)


def _read_dot_block(block: Mapping[str, Any], usual: dict[str, str], drawing: Drawing) -> list[str]:
    """Read a graph or subgraph in the order of its statements, and return its nodes.

    `usual` holds the settings of an edge that gives none of its own.
    """

    def ends(end: str | Mapping[str, Any]) -> list[str]:
        if not isinstance(end, str):
            return _read_dot_block(end, usual, drawing)
        port = end.find(":", end.rfind('"') + 1)
        return [unquoted(end if port < 0 else end[:port])]

    inside = []
    parts = (part for kind in ("nodes", "edges", "subgraphs") for part in block[kind].values())
    for statement in sorted(itertools.chain(*parts), key=lambda statement: statement["sequence"]):
        settings = {key: unquoted(value or "") for key, value in statement["attributes"].items()}
        if statement["type"] == "edge":
            sources, targets = map(ends, statement["points"])
            settings = usual | settings
            written = settings["dir"]
            for source, target in itertools.product(sources, targets):
                if settings.get("style") != "invis":  # drawn only to steer the layout
                    drawing.edge(source, target, _DIRECTIONS.get(written, written))
            inside += sources + targets
        elif statement["type"] != "node":
            inside += ends(statement)
        elif statement["name"] == "edge":
            usual = usual | settings
        elif statement["name"] not in ("node", "graph"):
            inside += ends(statement["name"])
            drawing.node(inside[-1], settings.get("label"), settings.get("latent") == "true")
    return inside


def write_dot(graph: nx.Graph) -> str:
    hidden = " [latent=true, style=dashed]"
    directions = {"directed": "", "undirected": " [dir=none]", "bidirected": " [dir=both]"}
    lines = [quoted(node) + hidden * bool(latent) for node, latent in graph.nodes(data="latent")]
    lines += [f"{quoted(a)} -> {quoted(b)}{directions[kind]}" for a, b, kind in edges_of(graph)]
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def read_graphml(root: Element, drawing: Drawing) -> None:
    try:
        graph = nx.parse_graphml(tostring(root, encoding="unicode"))
    except (nx.NetworkXError, ParseError, KeyError, ValueError) as error:
        raise InputError(f"The GraphML file cannot be read ({error}). Export it again.") from error
    _copy(graph, drawing)


def write_graphml(graph: nx.Graph) -> str:
    plain = type(graph)()
    for node, latent in graph.nodes(data="latent"):
        plain.add_node(str(node), **({"latent": True} if latent else {}))
    for a, b, attributes in graph.edges(data=True):
        kept = {key: attributes[key] for key in ("kind", *MEASURES) if key in attributes}
        plain.add_edge(str(a), str(b), **kept)
    return "\n".join(['<?xml version="1.0" encoding="utf-8"?>', *nx.generate_graphml(plain), ""])


def read_gml(text: str, drawing: Drawing) -> None:
    try:
        graph = nx.parse_gml(text, label=None)
    except (nx.NetworkXError, TypeError, AttributeError) as error:
        raise InputError(f"The GML file cannot be read ({error}). Export it again.") from error
    # GML's identifiers are mere numbers. igraph keeps a node's name under `name`.
    names = {n: str(a.get("label", a.get("name", n))) for n, a in graph.nodes(data=True)}
    if len(set(names.values())) < len(names):
        raise InputError("Two nodes of the GML file have the same label. Rename one.")
    _copy(nx.relabel_nodes(graph, names), drawing)


def _copy(graph: nx.Graph, drawing: Drawing) -> None:
    for node, attributes in graph.nodes(data=True):
        label = attributes.get("label", attributes.get("name", ""))
        drawing.node(str(node), str(label), attributes.get("latent") in (True, "true"))
    usual = "directed" if graph.is_directed() else "undirected"
    for a, b, kind in graph.edges(data="kind"):
        drawing.edge(str(a), str(b), kind if kind in ("undirected", "bidirected") else usual)
