"""Predictions from a checkpoint alone."""

import csv
import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import torch
from jsonargparse import ArgumentParser
from torch import Tensor
from torch_geometric.data import Batch
from torch_geometric.transforms import BaseTransform, Compose

from poolx.chunked import map_chunks
from poolx.data import chemistry
from poolx.data.table import Table, as_text
from poolx.errors import SizeLimitError
from poolx.models import Network
from poolx.models.encoder import VocabularyError
from poolx.models.ensemble import build
from poolx.packed import Graphs, Packed
from poolx.schema import Schema
from poolx.structure import Array
from poolx.training.checkpoints import read_checkpoint
from poolx.training.tasks import task_for

_ROWS_AT_A_TIME = 16_000


class Predictions(NamedTuple):
    """One row of `values` per input. A row that has an entry in `errors` holds NaN."""

    values: Tensor
    errors: dict[int, str]


class Predictor:
    """A trained model with its featuriser and transform. It needs no training data.

    Predictions are targets in their own units, probabilities of labels, or those of each class.

    Args:
        ckpt_path: A checkpoint of `poolx fit`.
        device: Where to run; a GPU if there is one.

    Attributes:
        columns: The name of each column of predictions.
    """

    def __init__(self, ckpt_path: str | Path, device: str | None = None) -> None:
        checkpoint = read_checkpoint(ckpt_path)
        self.config = config = checkpoint["poolx"]["config"]
        self.schema = Schema.from_dict(checkpoint["poolx"]["schema"])
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        member = instantiate(config["model"]["network"], Callable[[Schema], Network])
        network = build(member, self.schema, config["model"]["members"])
        state = checkpoint["state_dict"]
        network.load_state_dict({k.removeprefix("network."): v for k, v in state.items()})
        self.network, self.task = network.eval().to(self.device), task_for(self.schema)
        kind = BaseTransform | Sequence[BaseTransform] | None
        transform = instantiate(config["data"]["transform"], kind)
        self.transform = Compose(list(transform)) if isinstance(transform, Sequence) else transform
        names = self.schema.targets or [f"target_{i}" for i in range(self.schema.outputs)]
        if self.schema.task == "multiclass":
            names = [f"class_{number}" for number in range(self.schema.outputs)]
        kind_of_value = "prediction" if self.schema.task == "regression" else "probability"
        self.columns = [f"{name}_{kind_of_value}" for name in names]

    def __call__(self, graphs: Graphs) -> Tensor:
        """Predict for `Data` or networkx graphs, a `Batch`, or a PyG data set."""
        return torch.cat(map_chunks(self._predict, Packed.of(graphs), self.transform))

    def smiles(self, smiles: Sequence[str]) -> Predictions:
        """Predict for each SMILES, or say why not."""
        if self.schema.featuriser != chemistry.FEATURISER:
            raise ValueError("this model was not trained on SMILES, so it takes only graphs")
        if isinstance(smiles, str):
            raise TypeError(f"smiles must be a list of strings, such as [{smiles!r}]")
        graphs, errors = chemistry.featurise(list(smiles))
        values = torch.full((len(smiles), len(self.columns)), torch.nan, dtype=torch.float64)
        rows = np.array([row for row in range(len(smiles)) if row not in errors], np.int64)

        def predict(ids: Array) -> None:
            try:
                values[rows[ids]] = self(graphs.batch(ids))
            except (SizeLimitError, VocabularyError) as error:
                # Halve the set until the culprit is alone.
                if len(ids) == 1:
                    errors[int(rows[ids[0]])] = f"refused: {error.args[0]}"
                for half in np.array_split(ids, 2) if len(ids) > 1 else ():
                    predict(half)

        if len(rows):
            predict(np.arange(len(rows)))
        return Predictions(values, dict(sorted(errors.items())))

    def table(
        self, path: str | Path, output: IO[str], smiles: str | None = None
    ) -> tuple[int, int]:
        """Write each row of a table with its predictions, as CSV, in bounded memory.

        Args:
            smiles: The column of SMILES; that of the training table if absent.

        Returns:
            How many rows there were, and how many got no prediction.
        """
        trained_on = self.config["data"]["source"].get("init_args", {}).get("smiles", "smiles")
        table, writer = Table(path, [smiles or trained_on]), csv.writer(output, lineterminator="\n")
        rows, total, failed = (cells for _, cells in table.rows()), 0, 0
        writer.writerow(map(as_text, [*table.header, *self.columns, "prediction_error"]))
        while chunk := list(itertools.islice(rows, _ROWS_AT_A_TIME)):
            values, errors = self.smiles([cells[table.columns[0]] for cells in chunk])
            for row, (cells, numbers) in enumerate(zip(chunk, values.tolist(), strict=True)):
                error = table.surplus(cells) or errors.get(row, "")
                shown = [""] * len(numbers) if error else formatted(numbers)
                writer.writerow([*map(as_text, cells[: len(table.header)]), *shown, as_text(error)])
                failed += bool(error)
            total += len(chunk)
        return total, failed

    @torch.no_grad()
    def _predict(self, batch: Batch) -> Tensor:
        return self.task.predict(self.network(batch.to(self.device)).values.cpu())


def formatted(numbers: Iterable[float]) -> list[str]:
    return [f"{number:.7g}" for number in numbers]


def instantiate(section: Any, kind: Any) -> Any:
    """Build what a section of a config describes, which must be of this type."""
    parser = ArgumentParser(exit_on_error=False)
    parser.add_argument("--section", type=kind)
    return parser.instantiate(parser.parse_object({"section": section})).section
