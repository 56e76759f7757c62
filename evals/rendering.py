"""The templates in `pages/`, with everything that goes into them escaped."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from . import wording

_PAGES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("pages")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_PAGES.filters |= {
    word.__name__: word
    for word in (
        wording.cautions,
        wording.interval,
        wording.number,
        wording.p_value,
        wording.percent,
        wording.points,
        wording.published,
        wording.spread,
    )
}


def render(page: str, **values: object) -> str:
    return _PAGES.get_template(page).render(values)
