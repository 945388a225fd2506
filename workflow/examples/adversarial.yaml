# Adversarial training: where an ℓ2 attack leaves nothing to learn, and what robustness costs.
# Run it with: snakemake --configfile workflow/examples/adversarial.yaml
sweeps:
  collapse:
    model: adversarial
    norm: 2
    grid:
      alpha: {log: [0.3, 100], num: 200}
      attack: {linear: [0, 2], num: 200}
      lam: 0.01
      label_noise: 0.3
    simulate:
      d: [50, 200]
      trials: 12
      grid:
        alpha: [0.5, 2, 10]
        attack: [0.2, 0.6, 1.3, 1.9]
  trade_off:
    model: adversarial
    norm: .inf
    grid:
      alpha: [3, 5, 10]
      attack: {linear: [0, 0.6], num: 61}
      test_attack: 0.3
      lam: 0.01
    simulate:
      d: [100, 400]
      trials: 24
      grid:
        attack: [0, 0.2, 0.4, 0.6]
