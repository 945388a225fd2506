"""Datasets in, figures out. Knows no model: names and symbols come from the attributes."""
