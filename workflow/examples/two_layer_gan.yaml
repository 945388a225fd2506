# A game of one's own, in which the discriminator is a small network.
# Run it with: snakemake --configfile workflow/examples/two_layer_gan.yaml
sweeps:
  two_layer_gan:
    model: two_layer_gan.py:model
    grid:
      alpha: [4, 16]
      lam: {log: [0.03, 10], num: 6}
    simulate: {d: 10, trials: 8, max_steps: 3000, trajectories: true}
