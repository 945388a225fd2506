"""Write docs/reference/ from the docstrings and the models' declarations: `make docs`.

The pages are Markdown and are committed, so that they can be read without building the site.
"""

import importlib
import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from numbers import Number
from pathlib import Path
from typing import Any

import griffe

from saddlesweep import Model
from saddlesweep.compute.building import method_keys
from saddlesweep.compute.functions import keywords
from saddlesweep.model.loading import BUILT_IN, find_model
from saddlesweep.settings import Settings

FOLDER = Path(__file__).with_name("reference")
MODULES = ("saddlesweep", "saddlesweep.analysis", "saddlesweep.plots", "saddlesweep.replica")
NOTICE = "<!-- `make docs` writes this page from the code. -->"


def prose(text: str) -> str:
    """Plain text as Markdown: outside of code, *, < and $ stand for themselves."""
    code_or_sign = r"(?m)(`[^`]+`|^ {4}.*$)|([*<$])"
    return re.sub(code_or_sign, lambda match: match[1] or f"\\{match[2]}", text)


def table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = (
        [prose(" ".join(str(cell).split())).replace("|", r"\|") for cell in line] for line in lines
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def shown(default: object) -> str:
    if default is inspect.Parameter.empty:
        return "required"
    return "" if default is None else f"`{default}`"


def settings_table(settings: type[Settings]) -> str:
    fields = settings.model_fields.items()
    rows = ([f"`{name}`", shown(field.default), field.description] for name, field in fields)
    return table(["key", "default", "meaning"], rows)


def sections(value: Any) -> list[griffe.DocstringSection]:
    # An `Example:` is parsed as an admonition, and keeps its text as it is.
    docstring = griffe.Docstring(inspect.getdoc(value) or "")
    return griffe.parse_google(
        docstring, warnings=False, returns_multiple_items=False, returns_named_value=False
    )


def example(home: str, name: str, value: Any) -> Iterator[str]:
    for section in sections(value):
        if section.title == "Example":
            text = section.value.description
            # A docstring may take its own name for granted, and a reader who copies it cannot.
            if re.search(rf"(?<![\w.]){name}[(.)]", text):
                text = f">>> from {home} import {name}\n{text}"
            yield f"```pycon\n{text}\n```"


def signature(name: str, value: Any) -> str:
    """A call with the arguments that the docstring explains, and their plain defaults."""
    text = inspect.getdoc(value) or ""
    bare = [
        p.replace(annotation=p.empty, default=p.default if is_plain(p.default) else ...)
        for p in inspect.signature(value).parameters.values()
        if not inspect.isclass(value) or re.search(rf"(?m)`{p.name}`|^ +{p.name}[:,]", text)
    ]
    call = name + str(inspect.Signature(bare)).replace("=Ellipsis", "=...")
    lines = textwrap.wrap(call, 80, subsequent_indent="    ", break_long_words=False)
    return "\n".join(["```py", *lines, "```"])


def is_plain(default: object) -> bool:
    return default is inspect.Parameter.empty or isinstance(default, str | Number | tuple | None)


def documented(home: str, name: str, value: Any) -> Iterator[str]:
    """A function or a class, from its docstring."""
    yield f"## `{name}`"
    if not (inspect.isclass(value) and issubclass(value, Exception | Settings)):
        yield signature(f"{home.rpartition('.')[2]}.{name}", value)
    for section in sections(value):
        match section:
            case griffe.DocstringSectionText():
                yield prose(section.value)
            case griffe.DocstringSectionParameters():
                rows = ([f"`{each.name}`", each.description] for each in section.value)
                yield table(["argument", "meaning"], rows)
            case griffe.DocstringSectionReturns():
                yield f"**Returns:** {prose(section.value[0].description)}"
            case griffe.DocstringSectionRaises():
                for each in section.value:
                    yield f"**Raises** `{each.annotation}`: {prose(each.description)}"
            case _ if section.title != "Example":
                raise ValueError(f"{home}.{name}: no way to show a section of {section.kind}")
    if inspect.isclass(value) and issubclass(value, Settings) and value.model_fields:
        yield settings_table(value)
    yield from example(home, name, value)


def module_page(name: str) -> Iterator[str]:
    module = importlib.import_module(name)
    yield f"# `{name}`"
    yield prose(summary(name))
    for each in sorted(set(module.__all__) - set(BUILT_IN), key=lambda n: (n.lower(), n)):
        yield from documented(name, each, getattr(module, each))


def summary(module: str) -> str:
    return (importlib.import_module(module).__doc__ or "").partition("\n")[0]


def model_page(model: Model) -> Iterator[str]:
    yield f"# `{model.name}`"
    yield prose(model.summary)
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
        yield prose(method.summary)
        yield from example(model.name, method.name, getattr(model, method.name))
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
    for name, function in model.functions.items():
        yield from documented(model.name, name, function)


def index_page(models: list[Model]) -> Iterator[str]:
    yield "# Reference"
    yield "The functions and classes, with the text that `help()` gives:"
    yield table(["module", "has"], ([f"[`{m}`]({m}.md)", summary(m)] for m in MODULES))
    yield (
        "The built-in models, with their parameters, options and results. Each key of a study is "
        "also a keyword of the model's Python functions."
    )
    yield table(["model", "is"], ([f"[`{m.name}`]({m.name}.md)", m.summary] for m in models))


def pages() -> dict[Path, str]:
    models = [find_model(name) for name in BUILT_IN]
    parts = {"README": index_page(models)}
    parts |= {name: module_page(name) for name in MODULES}
    parts |= {model.name: model_page(model) for model in models}
    return {FOLDER / f"{name}.md": "\n\n".join([*parts[name], NOTICE]) + "\n" for name in parts}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
