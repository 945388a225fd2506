"""What a worker's environment tells the kernels. Reading it needs no JAX."""

# Set in a process that was started to compute on a GPU.
GPU_WORKER = "SADDLESWEEP_GPU_WORKER"
# A worker's memory limit, past which it is killed.
WORKER_BYTES = "SADDLESWEEP_WORKER_BYTES"
