"""What a model declares, and how its code is loaded, keyed and sent to workers."""
