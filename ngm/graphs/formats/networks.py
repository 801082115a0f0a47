"""The graphs inside Bayesian-network files: BIF, Hugin NET, XMLBIF and GeNIe's XDSL.

Only names and parents are read. A full parser refuses a file for an odd state or table, which
does not matter here, and allocates tables that would be thrown away.
"""

import re
from xml.etree.ElementTree import Element

from ngm.errors import InputError
from ngm.graphs.formats.drawing import Drawing

_NAME = r'"[^"]*"|[^\s,|(){}"]+'
_COMMENT = re.compile(r'("[^"]*")|/\*.*?\*/|//[^\n]*|(?<!\w)%[^\n]*', re.DOTALL)


def read_bif_or_net(text: str, drawing: Drawing) -> None:
    text = _COMMENT.sub(r"\1", text)
    bare = re.sub(r'"[^"]*"', "", text)
    if bare.count("{") != bare.count("}"):
        raise InputError("The network file ends inside a block. Copy or export it again.")
    # A quoted text is matched first, so that no word inside it is taken for a declaration.
    node = rf'\b(?:variable|node)\s+({_NAME})\s*\{{((?:"[^"]*"|[^"{{}}])*)'
    declared = []
    for name, body, family in re.findall(
        rf'"[^"]*"|{node}|\b(?:probability|potential)\s*\(([^)]*)\)', text
    ):
        if name:
            label = re.search(r'\blabel\s*=\s*"([^"]*)"', body)
            drawing.node(name.strip('"'), label and label[1])
        elif names := [found.strip('"') for found in re.findall(_NAME, family)]:
            drawing.family(names[0], names[1:])
            declared.append(names[0])
    if not declared:
        raise InputError("The network file gives no variable's parents. Export it again.")


def read_xmlbif(root: Element, drawing: Drawing) -> None:
    def texts(element: Element, tag: str) -> list[str]:
        return [(child.text or "").strip() for child in element if child.tag.upper() == tag]

    for element in root.iter():
        for name in texts(element, "NAME") if element.tag.upper() == "VARIABLE" else []:
            drawing.node(name)
        for child in texts(element, "FOR"):
            drawing.family(child, texts(element, "GIVEN"))


def read_xdsl(root: Element, drawing: Drawing) -> None:
    labels = {node.get("id"): node.findtext("name") for node in root.iterfind("extensions//node")}
    for node in root.iterfind("nodes/*"):
        drawing.node(name := node.get("id", ""), labels.get(name))
        drawing.family(name, node.findtext("parents", "").split())
