"""Config → plan → tiles → stores, and the cluster that computes the tiles. Knows no physics."""

import gc

# Every process of a run imports this first. At Python's own threshold, collecting garbage during
# imports and drawing takes a tenth of a small run.
gc.set_threshold(20_000)
