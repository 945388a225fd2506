"""A simulation that is given by the value of a game."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

from saddlesweep.errors import InputError
from saddlesweep.settings import describe

if TYPE_CHECKING:
    from saddlesweep.model.method import Simulation
    from saddlesweep.model.parameter import Parameter

Function = Callable[..., Any]
PLAYERS = ("w", "v")


@dataclass(frozen=True, eq=False)
class Game:
    """The game min over w, max over v, of V(w, v) + penalty_w(w) − penalty_v(v).

    Give it to a `Model` as a simulation. A player is an array, or a dict, list or tuple of arrays.
    `data` and `start` use NumPy. All other functions are written with jax.numpy for one trial.
    `p` has the model's parameters and settings, and d.

    Args:
        value: The smooth part, `value(w, v, data, p)`.
        start: `start(data, p, d, rng)` returns the pair (w, v) from which training starts.
        data: `data(p, d, rng)` returns the arrays of one trial, in any containers.
        observe: By name, functions `(w, v, data, p)` of the players. The value is kept anyway.
        project_w: `project_w(w, p)` is the nearest point of the set in which w must stay.
        project_v: The same for v.
        penalty_w: `penalty_w(w, p)` is a cost of w that need not be smooth. It needs `prox_w`.
        penalty_v: The same for v.
        prox_w: `prox_w(w, step, p)` is the x that minimises step · penalty_w(x) + |x − w|²/2.
        prox_v: The same for v.
        draw: The parameters that `data` may use; by default all. Points that differ only in the
            others are played on the same data.
        variables: A meaning or a `Variable` for any observable. An array needs one with `dims`.
        dimensions: The values along each of those dimensions.
        options: Other defaults for the options of training, such as `{"max_steps": 500}`.
        size: The range of d, as for a parameter.
        cost: Rough seconds for a trial, or a function of `p` that gives them. It sizes tiles and
            a queue's time limits. The default suits data of about 20 d² numbers.
        memory: The same for a trial's bytes.

    Example:
        >>> from saddlesweep import Model
        >>> game = Game(
        ...     lambda w, v, data, p: v @ (w - p.target) - v @ v / 2,
        ...     start=lambda data, p, d, rng: rng.standard_normal((2, d)),
        ...     observe={"mean": lambda w, v, data, p: w.mean()},
        ... )
        >>> model = Model(parameters={"target": (0, 9)}, simulate=game)
        >>> model.simulate(target=3, d=4, trials=2).mean_mean.round(6).item()
        3.0
    """

    value: Function
    _: KW_ONLY
    start: Function
    data: Function | None = None
    observe: Mapping[str, Function] = field(default_factory=dict)
    project_w: Function | None = None
    project_v: Function | None = None
    penalty_w: Function | None = None
    penalty_v: Function | None = None
    prox_w: Function | None = None
    prox_v: Function | None = None
    draw: Sequence[str] | None = None
    variables: Mapping[str, Any] = field(default_factory=dict)
    dimensions: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    size: Any = (1, 10**7)
    cost: float | Function | None = None
    memory: float | Function | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.observe, Mapping):
            raise InputError('expected functions by name, as in {"error": error}', "observe")
        functions = {"value": self.value, "start": self.start}
        functions |= {f"observe.{name}": each for name, each in self.observe.items()}
        optional = [f"{kind}_{x}" for kind in ("project", "penalty", "prox") for x in PLAYERS]
        given = {name for name in ("data", *optional) if getattr(self, name) is not None}
        for name, function in (functions | {name: getattr(self, name) for name in given}).items():
            if not callable(function):
                raise InputError(f"expected a function; found {describe(function)}", name)
        for x in PLAYERS:
            if (f"prox_{x}" in given) != (f"penalty_{x}" in given):
                raise InputError(
                    f"give both `penalty_{x}` and `prox_{x}`: the value needs one, and the steps "
                    f"the other. For a constraint alone, give `project_{x}`."
                )
            if {f"prox_{x}", f"project_{x}"} <= given:
                raise InputError(f"give `prox_{x}` alone, and let it keep {x} within its set")

    def as_simulation(self, parameters: Mapping[str, "Parameter"]) -> "Simulation":
        """What a `Model` with these parameters makes of it."""
        from saddlesweep.game.simulation import as_simulation

        return as_simulation(self, parameters)
