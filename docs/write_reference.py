"""Write docs/reference/ from the declarations: `make docs`."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from saddlesweep import Model
from saddlesweep.compute.building import method_keys
from saddlesweep.compute.functions import keywords
from saddlesweep.model.loading import BUILT_IN, find_model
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
    if model.settings_class.model_fields:
        yield "## Beside `model:`"
        yield settings_table(model.settings_class)
    yield "## Grid"
    yield table(
        ["parameter", "meaning", "default", "range"],
        (
            [
                ", ".join(f"`{name}`" for name in (p.name, *p.aliases)),
                p.meaning,
                f"as `{p.default}`"
                if isinstance(p.default, str)
                else shown(p.default) or "required",
                p.allowed,
            ]
            for p in model.parameters
        ),
    )
    for method in model.methods.values():
        yield f"## `{method.name}`"
        yield method.summary
        described = keywords(model, method)
        if method.size:
            described["d"] = (described["d"][0], f"{described['d'][1]}: {method.size.allowed}")
        if keys := method_keys(method):
            rows = ([f"`{key}`", shown(described[key][0]), described[key][1]] for key in keys)
            yield table(["key", "default", "meaning"], rows)
        yield table(
            ["variable", "meaning"],
            (
                [
                    f"`{name}`" + "".join(f" along `{dim}`" for dim in v.along),
                    v.meaning + "".join(f"; {code} `{flag}`" for flag, code in v.codes.items()),
                ]
                for name, v in method.variables.items()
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
    for name in BUILT_IN:
        model = find_model(name)
        parts = list(page(model))
        for function in model.functions.values():
            parts += function_section(name, function)
        texts[FOLDER / f"{name}.md"] = "\n\n".join(parts) + "\n"
    return texts


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
