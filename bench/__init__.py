"""Benchmarks. Run each from the checkout's root, as in `python -m bench.networks.race`."""
