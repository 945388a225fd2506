"""Pieces of figures. They know no model: names and symbols come from the Datasets."""
