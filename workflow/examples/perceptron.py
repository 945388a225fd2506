"""A perceptron with weights ±1 that learns its teacher from αd examples, by Gibbs's rule."""

import jax.numpy as jnp
import numpy as np

from saddlesweep import FreeEnergy, Model, Parameter
from saddlesweep.replica import H_log_H, gauss, log_cosh


def f(x, p):
    """Minus the entropy of the students that fit every example."""
    weights = np.log(2) + gauss(log_cosh, mean=x.q_hat, var=x.q_hat)
    examples = 2 * gauss(H_log_H, var=x.q / (1 - x.q))
    return x.q_hat * (1 + x.q) / 2 - weights - p.alpha * examples


model = Model(
    summary="A perceptron with binary weights that learns from a teacher.",
    parameters={"alpha": Parameter(0.1, 2, meaning="examples per weight")},
    phases={"poor": "many students fit the examples", "perfect": "only the teacher does"},
    variables={
        "q": "overlap with the teacher",
        "q_hat": "conjugate of q",
        "error": "generalisation error",
    },
    theory=FreeEnergy(
        f,
        order={"q": (0, 1), "q_hat": (0, np.inf)},
        extremum="min q; max q_hat",
        branches={"poor": {}},
        # The teacher itself. It is no root of f: q_hat is infinite there.
        limits={"perfect": {"f": 0, "q": 1}},
        observe={"error": lambda x, p: jnp.arccos(x.q) / np.pi},
    ),
    headline="error",
)
