"""Races the layers of language models, with gates, experts and quantised weights, through the Python functions."""
