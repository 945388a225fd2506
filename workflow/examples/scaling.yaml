# Finite-size scaling at the end of learning (docs/finite-size-scaling.md), and the best ridge.
# Run it with: snakemake --configfile workflow/examples/scaling.yaml
sweeps:
  transition:
    model: linear_gan
    grid:
      alpha: 30
      r: 1.5
      lam: {linear: [17, 19.4], num: 321}
    # One draw serves every λ, at a cost that does not grow with d.
    exact:
      d: [1e3, 1e4, 1e5, 1e6]
      trials: 400
    scaling: {of: overlap, along: lam}

  ridge:
    model: linear_gan
    grid:
      alpha: {log: [0.5, 1000], num: 60}
      r: [0.5, 1, 1.5]
      lam: {log: [0.01, 1e4], num: 60}
    optimum: {of: eps, along: lam}
