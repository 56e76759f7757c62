"""The settings of one training. recipes/default.yaml explains each."""

from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from ..core import Record
from ..encoders import EncoderSpec
from ..specialists.framing import MOST_LOOKS

_BUILT_IN = Path(__file__).parent / "recipes"


class SpecialistRecipe(Record):
    encoders: tuple[EncoderSpec, ...] = Field(min_length=1)
    views: int = Field(ge=1, le=32)
    closer_looks: int = Field(ge=0, le=MOST_LOOKS)
    outlines: bool
    penalty: PositiveFloat

    @property
    def looks(self) -> int:
        """Each closer look is calibrated on a varied view."""
        return min(self.closer_looks, self.views - 1)


class Recipe(Record):
    """What a recipe leaves out comes from the default one."""

    resolution: int | None = Field(ge=16, le=4096)
    mirror: bool
    idle_words: bool
    probe: bool
    adapt: tuple[Literal["language", "connector", "vision"], ...] = Field(min_length=1)
    rank: PositiveInt
    alpha: PositiveInt
    learning_rate: PositiveFloat
    schedule: Literal["one-cycle", "cosine"]
    epochs: PositiveInt
    batch: PositiveInt
    loss: Literal["labels", "tokens"]
    offsets: bool
    validation: float = Field(ge=0, le=0.5)
    keep: Literal["last", "best"]
    specialist: SpecialistRecipe

    @property
    def of_adapter(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"specialist"})

    @model_validator(mode="before")
    @classmethod
    def _over_the_default(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        default = yaml.safe_load((_BUILT_IN / "default.yaml").read_bytes())
        if isinstance(specialist := fields.get("specialist"), dict):
            fields = fields | {"specialist": default["specialist"] | specialist}
        return default | fields

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.keep == "best" and not self.validation:
            raise ValueError("`keep: best` needs a validation share above 0")
        if self.probe and "connector" not in self.adapt:
            raise ValueError(
                "the probe works through the connector: adapt it, or set `probe: false`"
            )
        return self


def load_recipe(recipe: Recipe | str | Path = "default") -> Recipe:
    """Read a built-in recipe by its name, or a YAML file."""
    return recipe if isinstance(recipe, Recipe) else Recipe.from_yaml(recipe, _BUILT_IN)
