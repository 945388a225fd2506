"""Training by gradient methods, in u = w/√d and p = v/√d."""
