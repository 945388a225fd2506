# A WGAN with a 1-Lipschitz loss: its phases, with training on top and the course of that training.
# Run it with: snakemake --configfile workflow/examples/logcosh.yaml
sweeps:
  logcosh:
    model: linear_gan
    loss: logcosh
    grid:
      alpha: {log: [0.5, 200], num: 120}
      r: {linear: [0.05, 3], num: 119}
      eta: 0.5
      lam: 5
    train:
      d: 200
      trials: 4
      max_steps: 1000
      trajectories: true
      grid:
        alpha: [2, 10, 20]
        r: [0.1, 0.8, 1.5, 2.8]
