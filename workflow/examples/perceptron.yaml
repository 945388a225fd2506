# The binary perceptron: a jump to perfect generalisation, and the spinodal beyond it.
# Run it with: snakemake --configfile workflow/examples/perceptron.yaml
sweeps:
  perceptron:
    model: perceptron.py:model
    grid:
      alpha: {linear: [0.1, 2], num: 191}
