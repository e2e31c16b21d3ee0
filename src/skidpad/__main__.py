"""`python -m skidpad`, for an interpreter whose `skidpad` is not on the PATH."""

from skidpad.cli.main import main

main()
