"""The stages of `dvc.yaml`, a module each, so that each one's imports say what code it depends on.

They work in run folders, and give DVC copies: it deletes a stage's outputs before running it.
"""
