"""The setting `data`: a spectrum, or samples from a file or an array."""
