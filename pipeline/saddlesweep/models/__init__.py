"""The built-in models, one folder each. A folder's `model` is a `Model` like any user's."""
