"""Config → plan → tiles → stores, and the cluster that computes the tiles. Knows no physics."""
