"""From a user's settings to a Dataset, in one process. The workflow builds on the same steps."""
