"""The settings of one training. recipes/default.yaml explains each."""

from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from ..core import Record

_BUILT_IN = Path(__file__).parent / "recipes"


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

    @model_validator(mode="before")
    @classmethod
    def _over_the_default(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return yaml.safe_load((_BUILT_IN / "default.yaml").read_bytes()) | fields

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
