"""The policy file, and acting from one."""
