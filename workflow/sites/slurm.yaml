# Where to compute. Use it with `cluster: site.yaml` in the study, or with
#   saddlesweep run --set cluster=site.yaml
# Nothing here changes a number, or makes a run compute anything again.
kind: slurm
# account: my-project
# partition: cpu
cores: 8              # workers in each job
memory: 16GB          # for each job
walltime: "02:00:00"  # workers retire before it, and are replaced
max_jobs: 10
# interface: ib0      # the network between this node and the jobs
# modules: [python/3.12]
# gpu:                # a second pool, which takes the training
#   partition: gpu
#   gpus: 1
#   max_jobs: 2
