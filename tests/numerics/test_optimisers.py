import jax.numpy as jnp
import numpy as np
import pytest

from saddlesweep import InputError
from saddlesweep.model.steps import StepOptions
from saddlesweep.numerics.optimisers import OPTIMISERS, Problem, repeat_in_python, step_sizes
from saddlesweep.numerics.steps import Steps


def first_move(xp, optimizer, step=0, noisy=False, **options):
    """How far each player goes along constant gradients of 1, where the automatic rates are 2."""
    steps = Steps.of(dict(StepOptions.parse(options)))
    zero, one, automatic = xp.zeros(1), xp.ones(1), (xp.asarray(2.0), xp.asarray(2.0))
    sizes = step_sizes(optimizer, steps, step, automatic, automatic, noisy)
    problem = Problem(lambda *_: (one, one), lambda p: p, *sizes, xp.asarray(0), 1)
    if xp is np:
        problem = problem._replace(repeat=repeat_in_python)
    method = OPTIMISERS[optimizer]
    (u, p), _ = method.step(problem, (zero, zero), (one, one), (zero,) * method.memories)
    assert type(u) is type(p) is type(zero)
    return -u.item(), p.item()


@pytest.mark.parametrize("optimizer", OPTIMISERS)
def test_a_given_step_is_the_one_taken(optimizer):
    for xp in (jnp,) if optimizer == "adam" else (jnp, np):
        moved = first_move(xp, optimizer, step_w=0.3, step_v=0.07)
        assert moved == pytest.approx((0.3, 0.07), rel=1e-4)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (1, 2)),
        ({"noisy": True}, (1, 1)),
        ({"noisy": True, "schedule": "constant"}, (2, 2)),
        ({"step_v": 0.1, "step_scale": 3}, (3, 0.3)),
    ],
)
def test_the_schedule_after_3000_steps(options, expected):
    assert first_move(np, "extragradient", 3000, **options) == pytest.approx(expected)


@pytest.mark.parametrize("size", [0, -1, "fast", float("inf")])
def test_a_bad_step_is_refused(size):
    with pytest.raises(InputError, match=r"step_w.*`auto` or a number"):
        StepOptions.parse({"step_w": size})
