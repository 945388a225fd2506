# The sample complexity of nested SGDA: its slope in n, its collapse over d, and the price of relu.
# Run it with: snakemake --configfile workflow/examples/one_layer_gan.yaml
sweeps:
  slope:
    model: one_layer_gan
    activation: identity
    grid:
      n: {log: [1000, 100000], num: 5}
    train: {d: 4, trials: 64}
  dimensions:
    model: one_layer_gan
    activation: identity
    grid:
      n: [2000, 10000, 50000]
    train: {d: [2, 4, 8, 16, 32], trials: 8}
  relu:
    model: one_layer_gan
    activation: relu
    grid:
      n: [1000, 10000, 50000, 300000]
    train: {d: [2, 4, 6], trials: 8}
