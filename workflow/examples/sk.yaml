# The SK model from its free energy, beside a simulation where the theory is stable.
# Run it with: snakemake --configfile workflow/examples/sk.yaml
sweeps:
  sk:
    model: sk.py:model
    grid:
      J0: {linear: [0.05, 2], num: 79}
      T: {linear: [0.05, 2], num: 79}
    simulate:
      d: [100, 200, 400]
      trials: 8
      grid:
        J0: [0.5, 1.8]
        T: [1.2, 1.4]
