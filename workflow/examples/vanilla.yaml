# The original GAN loss. A linear discriminator cannot see the spike, so the generator never learns:
# with a weak ridge it fits the sampling noise.
# Run it with: snakemake --configfile workflow/examples/vanilla.yaml
sweeps:
  vanilla:
    model: linear_gan
    loss: vanilla
    grid:
      alpha: {log: [0.1, 100], num: 100}
      lam_gen: {log: [0.01, 3], num: 100}
      r: 1
    train:
      d: 200
      trials: 4
      grid:
        alpha: [0.3, 1, 3, 10]
        lam_gen: [0.02, 0.07, 0.7, 2]
