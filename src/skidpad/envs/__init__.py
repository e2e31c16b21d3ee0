"""The engine behind Gymnasium's and Stable-Baselines3's interfaces."""
