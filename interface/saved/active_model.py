"""Model files of active release, in JSON or TOML. `format` and `version` may be left out."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from privgame.inputs.documents import Listed, check_format, read_document, validated
from privgame.inputs.paths import PathLike
from privgame.models.active.model import Model
from privgame.models.active.quantiser import Column, Quantiser
from privgame.models.checks import numbers
from privgame.models.errors import located
from privgame.saved.writing import write_json

FORMAT, VERSION = "privgame-active-model", 1

Number = Annotated[float, Field(strict=True)]
Chance = Annotated[float, Field(strict=True, ge=0)]


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class _ColumnFile(Schema):
    name: str
    knots: Listed[Number] = []
    categories: Listed[str] = []


class _QuantiserFile(Schema):
    columns: Listed[_ColumnFile]
    centres: Listed[Listed[Number]]

    def quantiser(self) -> Quantiser:
        columns = (Column(c.name, tuple(c.knots), tuple(c.categories)) for c in self.columns)
        return Quantiser(tuple(columns), numbers("a quantiser's centres", self.centres))


class ModelFile(Schema):
    format: str = FORMAT
    version: int = VERSION
    description: str = ""
    secrets: Listed[str] | None = None
    useful: Listed[str] | None = None
    mechanisms: Listed[str] | None = None
    prior: Listed[Listed[Chance]]
    likelihood: Listed[Listed[Listed[Listed[Chance]]]]
    quantisers: Listed[_QuantiserFile] = []

    def model(self) -> Model:
        return Model(
            self.prior,
            self.likelihood,
            secrets=self.secrets,
            useful=self.useful,
            mechanisms=self.mechanisms,
            quantisers=[each.quantiser() for each in self.quantisers],
        )


def load_model(path: PathLike) -> Model:
    """Read a model: `prior[s][u]` and `likelihood[a][s][u][z]`, with the names of s, u and a."""
    document = read_document(path)
    if isinstance(document, dict):
        check_format({"format": FORMAT, "version": VERSION, **document}, FORMAT, VERSION, path)
    parsed = validated(ModelFile, document, path)
    with located(path):
        return parsed.model()


def save_model(model: Model, path: PathLike) -> None:
    """Write a model as JSON, with its quantisers."""
    write_json(path, {"format": FORMAT, "version": VERSION, **model_document(model)})


def model_document(model: Model) -> dict[str, Any]:
    document: dict[str, Any] = {
        "secrets": model.secrets,
        "useful": model.useful,
        "mechanisms": model.mechanisms,
        "prior": model.prior.tolist(),
        "likelihood": model.likelihood.tolist(),
    }
    if model.quantisers:
        document["quantisers"] = [
            {"columns": [vars(c) for c in each.columns], "centres": each.centres.tolist()}
            for each in model.quantisers
        ]
    return document
