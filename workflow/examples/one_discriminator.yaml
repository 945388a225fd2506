# The game keeps both modes. Training with one discriminator drops the second, and comes to rest
# where v is no maximum. With two discriminators it finds the solution.
# Run it with: snakemake --configfile workflow/examples/one_discriminator.yaml
results: results/one_discriminator

sweeps:
  two_modes:
    model: low_rank_gan
    data: {spikes: [4, 2.5], bulk: [0.5]}
    grid: {alpha: 10, r: 1, lam: 12, rank: 2, discriminators: [1, 2]}
    simulate: {d: 100, trials: 8}
    train:
      d: 100
      trials: 8
      # With a slower generator, one discriminator hops between the modes for ever.
      step_w: 0.25
      step_v: 0.005
      trajectories: true
