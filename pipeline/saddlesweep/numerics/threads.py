"""One BLAS thread, so that rounding is the same in a notebook and on a worker."""

from contextlib import AbstractContextManager
from functools import cache

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the controller looks for it)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    return _controller().limit(limits=1, user_api="blas")
