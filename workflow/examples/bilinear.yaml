# The bilinear game: where the order of min and max matters, and how finite games approach d = ∞.
# Run it with: snakemake --configfile workflow/examples/bilinear.yaml
sweeps:
  temperatures:
    model: bilinear
    grid:
      w_xx: 1
      w_yy: 5
      w_xy: 4
      b_x: -2
      b_y: -4
      beta_min: {log: [0.3, 100], num: 150}
      beta_max: {log: [0.3, 100], num: 150}
    exact:
      d: {log: [10, 10000], num: 10}
      grid:
        beta_min: [2, .inf]
        beta_max: [0.5, 2, .inf]
  couplings:
    model: bilinear
    grid:
      w_xx: {linear: [-10, 6], num: 161}
      w_yy: {linear: [-4, 12], num: 161}
      w_xy: 4
      b_x: -0.5
      b_y: -4
      beta_min: [1, .inf]
      beta_max: [1, .inf]
