"""Measures a real device: apis run kernels -> experiments -> measurements -> a comparison with the models.

Nothing here imports the engine, so it runs where that is not built.
"""
