"""The checks that are written in Python. Run each from the checkout's root, with `python -m`."""
