# How the ridge and the bound on the discriminator decide the phase, at fixed α and r.
# Run it with: snakemake --configfile workflow/examples/quadratic.yaml
sweeps:
  ridge:
    model: linear_gan
    grid:
      alpha: 10
      r: 0.5
      lam: {linear: [0, 25], num: 501}
      q_max: {log: [0.01, 100], num: 201}
    # One draw serves all of these points.
    exact:
      d: [100, 1e9]
      trials: 16
      grid:
        lam: {linear: [1, 23], num: 12}
        q_max: [0.1, 1]
