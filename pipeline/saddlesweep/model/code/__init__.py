"""The code behind a model: whose it is, how it is loaded, its fingerprint, and its transport."""
