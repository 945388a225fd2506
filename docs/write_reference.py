"""Write docs/reference/ from the declarations: `make docs`."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from saddlesweep import models
from saddlesweep.compute.axes import allowed
from saddlesweep.compute.functions import keywords
from saddlesweep.compute.request import method_keys
from saddlesweep.models.spec import Model
from saddlesweep.settings import Settings

FOLDER = Path(__file__).with_name("reference")


def table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([str(cell).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def shown(default: object) -> str:
    if default is inspect.Parameter.empty:
        return "required"
    return "" if default is None else f"`{default}`"


def settings_table(settings: type[Settings]) -> str:
    fields = settings.model_fields.items()
    rows = ([f"`{name}`", shown(field.default), field.description] for name, field in fields)
    return table(["key", "default", "meaning"], rows)


def page(model: Model) -> Iterator[str]:
    yield f"# `{model.name}`"
    yield f"{model.summary} `make docs` writes this page from the model's declaration."
    if type(model.settings).model_fields:
        yield "## Beside `model:`"
        yield settings_table(type(model.settings))
    yield "## Grid"
    yield table(
        ["parameter", "meaning", "default", "range"],
        (
            [
                ", ".join(f"`{name}`" for name in (p.name, *p.aliases)),
                p.long_name,
                f"as `{p.follows}`"
                if p.follows
                else shown(keywords(model, model.methods[0])[p.name][0]),
                allowed(p),
            ]
            for p in model.parameters
        ),
    )
    for method in model.methods:
        yield f"## `{method.name}`"
        yield method.summary
        described = keywords(model, method)
        if method.size:
            described["d"] = (described["d"][0], f"{described['d'][1]}: {allowed(method.size)}")
        if keys := method_keys(method):
            rows = ([f"`{key}`", shown(described[key][0]), described[key][1]] for key in keys)
            yield table(["key", "default", "meaning"], rows)
        yield table(
            ["variable", "meaning"],
            (
                [
                    f"`{v.name}`" + (f" along `{v.along}`" if v.along else ""),
                    v.long_name
                    + "".join(f"; {flag.value} `{flag.name}`" for flag in v.flags or ()),
                ]
                for v in method.variables
            ),
        )


def function_section(model: str, function: Callable[..., object]) -> Iterator[str]:
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    yield f"## `{function.__name__}`"
    yield f"From Python only: `{model}.{function.__name__}{inspect.Signature(bare)}`."
    yield inspect.getdoc(function) or ""


def pages() -> dict[Path, str]:
    texts = {}
    for name in models.NAMES:
        package = models.package(name)
        parts = list(page(package.declare(package.ModelSettings())))
        for function in getattr(package, "FUNCTIONS", ()):
            parts += function_section(name, function)
        texts[FOLDER / f"{name}.md"] = "\n\n".join(parts) + "\n"
    return texts


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
