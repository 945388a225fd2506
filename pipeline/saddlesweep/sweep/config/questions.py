"""A sweep's keys `optimum` and `scaling`: each is one question, or a list of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from saddlesweep.compute.family import Family
from saddlesweep.compute.questions import OptimumQuestion, Questions, ScalingQuestion
from saddlesweep.errors import InputError, under
from saddlesweep.settings import unknown

KEYS = ("optimum", "scaling")


def parse_questions(values: Mapping[str, Any], families: Sequence[Family]) -> Questions:
    by_name = {family.method.name: family for family in families}
    with under("optimum"):
        optima = _each(values.get("optimum", []), _optimum, by_name)
    with under("scaling"):
        scalings = _each(values.get("scaling", []), _scalings, by_name)
    return Questions(optima, scalings)


def _each(given: Any, parse: Callable[..., list[Any]], families: dict[str, Family]) -> tuple:
    questions = {}
    for index, values in enumerate(given) if isinstance(given, list) else [(None, given)]:
        with under(*([] if index is None else [index])):
            for question in parse(values, families):
                # Some file systems do not tell upper from lower case.
                if question.name.casefold() in questions:
                    raise InputError(f"this and an earlier one would both be {question.name}.zarr")
                questions[question.name.casefold()] = question
    return tuple(questions.values())


def _optimum(values: Any, families: dict[str, Family]) -> list[OptimumQuestion]:
    question = OptimumQuestion.parse(values)
    if "theory" not in families:
        raise InputError("an optimum is sought in the theory, and this model has none")
    question.check(families["theory"])
    return [question]


def _scalings(values: Any, families: dict[str, Family]) -> list[ScalingQuestion]:
    """One for the simulation that is named, or else for each that has the data."""
    question = ScalingQuestion.parse(values)
    names = [name for name in families if name != "theory"]
    if not names:
        raise InputError("finite-size scaling needs a simulation, and this sweep has none")
    if question.method and question.method not in names:
        raise InputError(unknown("simulation", question.method, names), "method")
    questions, refusals = [], []
    for name in [question.method] if question.method else names:
        try:
            question.check(families[name])
            questions.append(question.model_copy(update={"method": name}))
        except InputError as error:
            refusals.append(error)
    if not questions:
        raise refusals[0]
    return questions
