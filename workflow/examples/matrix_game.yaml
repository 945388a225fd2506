# Random zero-sum games: their value at zero temperature, and their free energy at two.
# Run it with: snakemake --configfile workflow/examples/matrix_game.yaml
sweeps:
  cold:
    model: matrix_game
    grid:
      gamma: {log: [0.1, 10], num: 201}
      beta_min: .inf
      beta_max: .inf
    simulate:
      d: [40, 80]
      trials: 16
      grid:
        gamma: [0.1, 0.25, 0.5, 1, 2, 4]
  warm:
    model: matrix_game
    grid:
      gamma: {log: [0.1, 10], num: 201}
      beta_min: 2
      beta_max: [0.5, 1, 3]
    simulate:
      d: [20, 60]
      trials: 8
      grid:
        gamma: [0.25, 1, 4]
