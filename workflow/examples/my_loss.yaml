# A loss from the file beside this one. Its parameter `width` is an axis like any other.
# Run it with: snakemake --configfile workflow/examples/my_loss.yaml
sweeps:
  pseudo_huber:
    model: linear_gan
    loss: my_loss.py:pseudo_huber
    grid:
      width: {log: [0.1, 10], num: 60}
      lam: {linear: [0.2, 16], num: 80}
      alpha: 10
      r: 0.5
      eta: 0.5
    # One draw serves all of these points.
    train:
      d: 200
      trials: 4
      max_steps: 1000
      grid:
        width: [0.3, 1, 3]
        lam: [6, 8, 10, 15]
