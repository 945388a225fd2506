"""How tiles get computed, and what happens when one fails."""
