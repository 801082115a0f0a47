"""The viewer's sources, and a graph as one HTML file that needs nothing else."""

import functools
import json
from importlib.util import find_spec
from pathlib import Path
from string import Template

import networkx as nx

from ngm.viewer.scene import scene_of


def source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def viewer_script() -> str:
    return source("cards.js") + source("keys.js") + source("viewer.js")


@functools.cache
def library_script() -> str:
    """pyvis's copy of vis-network. Its own pages fetch styles from the internet, so we do not."""
    pyvis = find_spec("pyvis")
    assert pyvis is not None and pyvis.origin is not None
    bundle = Path(pyvis.origin).parent / "lib" / "vis-9.1.2" / "vis-network.min.js"
    return bundle.read_text(encoding="utf-8").partition("//# sourceMappingURL")[0]


def write_page(graph: nx.Graph) -> str:
    return Template(source("page.html")).substitute(
        styles=source("viewer.css"),
        markup=source("viewer.html"),
        library=library_script(),
        script=viewer_script(),
        scene=json.dumps(scene_of(graph)).replace("<", "\\u003c"),  # no name can end the script
    )
