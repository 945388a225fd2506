# The Hopfield network: a first-order line, the spinodal that is its capacity, and a glass.
# Run it with: snakemake --configfile workflow/examples/hopfield.yaml
sweeps:
  hopfield:
    model: hopfield.py:model
    grid:
      alpha: {linear: [0.001, 0.2], num: 80}
      T: {linear: [0.02, 1.5], num: 80}
  zero_temperature:
    model: hopfield.py:zero_temperature
    grid:
      alpha: {linear: [0.001, 0.2], num: 200}
