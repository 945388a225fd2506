# A game of one's own: does an L1 penalty help the linear GAN to find a sparse teacher?
# Run it with: snakemake --configfile workflow/examples/sparse_gan.yaml
sweeps:
  sparse_gan:
    model: sparse_gan.py:model
    grid:
      alpha: 10
      lam: [5, 6]
      l1: [0, 0.1, 0.2, 0.4, 0.7, 1]
    simulate: {d: 60, trials: 8, trajectories: true}
