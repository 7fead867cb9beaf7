"""Measures a real device: apis run kernels -> experiments -> measurements -> a comparison with the models.

Nothing here imports the engine or a front end, so it runs where they are not built.
"""
