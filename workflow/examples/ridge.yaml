# A model of one's own: ridge regression, and where it does worse than no fit at all.
# Run it with: snakemake --configfile workflow/examples/ridge.yaml
sweeps:
  ridge:
    model: ridge.py:model
    grid:
      alpha: {log: [0.1, 10], num: 201}
      lam: {log: [0.0001, 10], num: 101}
    simulate:
      d: [50, 200]
      trials: 16
      grid: {alpha: [0.2, 0.5, 1, 2, 5], lam: [0.01, 0.1, 1]}
