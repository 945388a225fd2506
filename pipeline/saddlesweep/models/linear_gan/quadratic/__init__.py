"""The loss φ = φ̃ = u²/2, for which the theory and each finite game have closed solutions."""
