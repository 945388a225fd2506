# Three spikes and a generator of rank 2 or 3: which modes are learned, and which are dropped?
# Run it with: snakemake --configfile workflow/examples/low_rank_gan.yaml
results: results/low_rank_gan

sweeps:
  spikes:
    model: low_rank_gan
    data: {spikes: [4, 2.5, 1.9], bulk: [0.5]}
    grid:
      alpha: {log: [1, 30], num: 150}
      lam: {log: [1, 100], num: 150}
      r: 0.5
      q_max: 1
      rank: [2, 3]
    simulate:
      d: [10000, 1000000]
      trials: 4
      grid: {alpha: [3, 10], lam: [8, 15, 30, 60]}
