"""Reading a graph from a file of any known format."""

import re
from collections.abc import Callable
from xml.etree import ElementTree

import networkx as nx

from ngm.errors import InputError
from ngm.graphs.formats import causal, general, networks, tabular
from ngm.graphs.formats.drawing import Drawing
from ngm.tables.sources import Source, decode, read_bytes

_MOST_BYTES = 200_000_000
_LEADING_COMMENTS = re.compile(r"(?:\s+|/\*.*?\*/|(?://|%|#)[^\n]*)*+", re.DOTALL)
# How each format begins. File endings say little: several share ".txt" or ".xml".
_READERS: dict[str, Callable[[str, Drawing], None]] = {
    r"(dag|pdag|mag|pag)\s*\{": causal.read_dagitty,
    r"(strict\s+)?(di)?graph(\s+(\w+)|\s*\"[^\"]*\")?\s*\{": general.read_dot,
    r"((Creator|Version)\s[^\n]*\s+)*graph\s*\[": general.read_gml,
    r"Graph Nodes:[ \t]*\n": causal.read_tetrad,
    r"(\[1\]\s*)?\"?\[[^\[\]]+\]\s*(\[|\"?\s*$)": causal.read_model_string,
    r"(network\b[^{\n]*|net)\s*\{": networks.read_bif_or_net,
}
_XML_READERS = {
    "graphml": general.read_graphml,
    "bif": networks.read_xmlbif,
    "smile": networks.read_xdsl,
}


def read_graph(source: Source) -> nx.Graph:
    """Read a graph, whose format is told from its content.

    Known are CSV edge lists and matrices, DOT, dagitty, GraphML, GML, Tetrad, bnlearn model
    strings, BIF, XMLBIF, XDSL and Hugin NET. A node may have the attributes `latent` and `label`.
    """
    text, drawing = decode(read_bytes(source, _MOST_BYTES)), Drawing()
    content = _LEADING_COMMENTS.sub("", text, count=1)
    readers = (read for start, read in _READERS.items() if re.match(start, content, re.IGNORECASE))
    try:
        if re.match(r"<(\?xml|!|graphml|bif|smile)", content, re.IGNORECASE):
            _read_xml(content, drawing)
        elif reader := next(readers, None):
            reader("\n" * text[: -len(content)].count("\n") + content, drawing)
        else:
            tabular.read_csv(text, drawing)
    except RecursionError as error:
        raise InputError("The graph's file is nested too deeply. Simplify it.") from error
    return drawing.graph()


def _read_xml(text: str, drawing: Drawing) -> None:
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"The XML file is damaged ({error}). Export it again.") from error
    if (tag := root.tag.rpartition("}")[2].lower()) not in _XML_READERS:
        raise InputError(f"This XML file holds '{tag}'. Save it as GraphML, XMLBIF or XDSL.")
    _XML_READERS[tag](root, drawing)
