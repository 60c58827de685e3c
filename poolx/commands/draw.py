"""`poolx draw`: a picture of what an architecture does to one graph."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import torch

from poolx import draw, wl
from poolx.chunked import apply
from poolx.commands import architecture
from poolx.data import chemistry
from poolx.files import atomic
from poolx.models import Hierarchical
from poolx.packed import Packed
from poolx.pool import Pooled
from poolx.training.predictor import Predictor

_FINDINGS = [field.name for field in fields(wl.Report)]


def run(command: str, arguments: list[str]) -> None:
    parser = architecture.parser_for(command, "Draw a graph, its transform and its pooled levels.")
    parser.add_argument("--output", type=Path, required=True, help="A new .svg or .png file.")
    parser.add_argument("--overwrite", action="store_true", help="Replace an existing output.")
    parser.add_argument("--pool", type=str | None, help="Use this named method, not the network.")
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument("--index", type=int, default=0, help="This graph of the data set.")
    shown.add_argument("--smiles", help="This molecule.")
    shown.add_argument("--graph6", help="This graph, in graph6 notation.")
    shown.add_argument("--witness", choices=_FINDINGS, help="The pair behind a finding of audit.")
    options = architecture.parse(parser, arguments)
    output = options.output
    if output.suffix.lower() not in (".svg", ".png"):
        raise ValueError(f"--output must end in .svg or .png, not {output.name!r}")
    if output.exists() and not options.overwrite:
        raise FileExistsError(f"{output} exists: name another --output, or --overwrite it")
    figure = _witness(options) if options.witness else _levels(options)
    with atomic(output) as file:
        figure.savefig(file, format=output.suffix[1:].lower())


def _witness(options: Any) -> Any:
    operators = architecture.operators(options)
    if len(operators) > 1:
        raise ValueError(f"--witness takes one operator, but the config has {', '.join(operators)}")
    (operator,) = operators.values()
    return draw.witness(getattr(wl.audit(operator), options.witness), operator)


def _levels(options: Any) -> Any:
    graph, transform = _graph(options), options.data.transform
    pools = [options.pool] if options.pool else architecture.hierarchy_of(options)[0]
    if options.pool or not options.ckpt_path:
        return draw.architecture(graph, transform, pools)
    predictor = Predictor(options.ckpt_path, "cpu")
    network = predictor.network.members[0]
    assert isinstance(network, Hierarchical), "hierarchy_of has checked"
    batch = (chemistry.molecule(graph) if isinstance(graph, str) else Packed.of(graph)).batch()
    with torch.no_grad():
        found = network.levels(batch if transform is None else apply(transform, batch))
    pooled = [level for level in found if isinstance(level, Pooled)]
    return draw.levels(graph, pooled, transform, [step.source for step in network.steps])


def _graph(options: Any) -> Any:
    if options.smiles is not None:
        return options.smiles
    if options.graph6 is not None:
        try:
            return nx.from_graph6_bytes(options.graph6.encode())
        except (nx.NetworkXError, ValueError, IndexError) as error:
            raise ValueError(f"{options.graph6!r} is not graph6: {error}") from None
    loaded = options.data.source.load()
    if not 0 <= options.index < len(loaded.graphs):
        raise ValueError(f"--index is {options.index}, but there are {len(loaded.graphs)} graphs")
    if loaded.smiles:
        return loaded.smiles[options.index]
    return loaded.graphs.batch(np.array([options.index]))
