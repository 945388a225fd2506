"""A simulation that is given by its value V(w, v), and trained by saddlesweep (docs/games.md)."""
