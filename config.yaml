# The default study. docs/config.md lists the keys.
seed: 0
results: results

sweeps:
  # The game as the paper defines it, with no bound on the discriminator.
  phases:
    model: linear_gan
    loss: quadratic
    grid:
      alpha: {log: [0.5, 1000], num: 300}
      r: {linear: [0.05, 2.5], num: 246}
      eta: [0.5, 1]
      lam: [1, 10]
    exact:
      d: [200, 1000000]
      trials: 16
      grid:
        alpha: [1, 2, 4, 7, 10, 15, 30, 100, 300, 700]
        r: [0.25, 0.5, 1, 1.5, 2.25]
    train:
      d: [100, 400]
      trials: 16
      grid:
        alpha: [5, 20, 60, 200]
        r: [1, 1.5]

  # The setting of the paper's Figure 1, with and without a bound on the discriminator.
  paper:
    model: linear_gan
    loss: quadratic
    grid:
      alpha: {log: [0.1, 1000000], num: 211}
      r: {linear: [0.05, 2.5], num: 246}
      q_max: [1, .inf]
    exact:
      d: 1000000
      trials: 8
      stationary: true        # also find the paper's branch in each finite game
      grid:
        alpha: [1, 10, 100, 1000, 10000, 1000000]
        r: [0.25, 0.5, 0.75, 1, 1.5, 2.25]
