"""The text formats of causal-modelling tools: dagitty, Tetrad and bnlearn's model strings."""

import itertools
import re
from collections import deque

import networkx as nx

from ngm.errors import InputError
from ngm.graphs.formats.drawing import Drawing
from ngm.graphs.structure import edges_of

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_ARROW = r"<->|<-@|@->|@-@|@--|--@|->|<-|--"
_TOKEN = re.compile(rf'{_QUOTED}|\[(?:{_QUOTED}|[^\]"])*\]|{_ARROW}|[\w.]+|[^\s;,]')
_ARROWS = {"directed": "->", "undirected": "--", "bidirected": "<->"}


def read_dagitty(text: str, drawing: Drawing) -> None:
    tokens = deque(_TOKEN.findall(text[text.index("{") + 1 :]))

    def take() -> str:
        if not tokens:
            raise InputError("The dagitty graph ends before its last '}'. Copy all of it.")
        return tokens.popleft()

    def operand(token: str) -> list[str]:
        if token == "{":
            return block()
        if not re.fullmatch(rf"{_QUOTED}|[\w.]+", token):
            raise InputError(f"The dagitty graph has '{token}' where a name should be. Correct it.")
        drawing.node(name := unquoted(token))
        return [name]

    def block() -> list[str]:
        """Read up to the closing brace, and return every node on the way."""
        inside: list[str] = []
        while (token := take()) != "}":
            if tokens and tokens[0] == "=":  # a setting of the whole graph, such as bb="0,0,1,1"
                take(), take()
                continue
            chain = [operand(token)]
            while tokens and re.fullmatch(_ARROW, tokens[0]):
                arrow = take()
                chain.append(operand(take()))
                for a, b in itertools.product(*chain[-2:]):
                    drawing.edge(a, b, arrow)
            if tokens and tokens[0].startswith("["):
                flags = set(re.findall(r"\w+", re.sub(_QUOTED, "", take())))
                for name in chain[0] if len(chain) == 1 else []:
                    drawing.node(name, latent=bool(flags & {"latent", "unobserved"}))
            inside += itertools.chain(*chain)
        return inside

    block()
    if "{" in tokens:
        raise InputError("The file goes on after the dagitty graph's last '}'. Keep one graph.")


def write_dagitty(graph: nx.Graph) -> str:
    lines = [quoted(node) + " [latent]" * bool(on) for node, on in graph.nodes(data="latent")]
    edges = edges_of(graph)
    lines += [f"{quoted(a)} {_ARROWS[kind]} {quoted(b)}" for a, b, kind in edges]
    heading = "pdag" if any(kind == "undirected" for _, _, kind in edges) else "dag"
    return "\n".join([f"{heading} {{", *lines, "}\n"])


def read_tetrad(text: str, drawing: Drawing) -> None:
    _, *parts = re.split(r"^[ \t]*(\w[^\n:;]*):[ \t]*$", text, flags=re.MULTILINE)
    sections = dict(zip(map(str.lower, parts[::2]), parts[1::2], strict=True))
    if "graph edges" not in sections:
        raise InputError("The Tetrad graph has no line 'Graph Edges:'. Save it again as text.")
    for name in filter(None, map(str.strip, re.split(r"[;,\n]", sections["graph nodes"]))):
        latent = name.startswith("(") and name.endswith(")")
        drawing.node(name[1:-1] if latent else name, latent=latent)
    for line in filter(str.strip, sections["graph edges"].splitlines()):
        if not (edge := re.match(r"\s*(?:\d+\.\s+)?(\S+)\s+([<o-]-[>o-])\s+(\S+)", line)):
            raise InputError(f"'{line.strip()}' is not an edge. Write it like '1. age --> risk'.")
        drawing.edge(edge[1], edge[3], edge[2])


def read_model_string(text: str, drawing: Drawing) -> None:
    text = re.sub(r'^\s*(\[1\]\s*)?"|"\s*$', "", text)  # as R prints it
    family = r"\[([^\[\]|]+)(?:\|([^\[\]|]+))?\]"
    if rest := re.sub(family, "", text).strip():
        raise InputError(f"The model string has a stray '{rest[:30]}'. Write it like [A][B|A].")
    for child, parents in re.findall(family, text):
        drawing.family(child.strip(), filter(None, map(str.strip, parents.split(":"))))


def quoted(name: object) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", str(name)) + '"'


def unquoted(token: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", token[1:-1]) if token.startswith('"') else token
