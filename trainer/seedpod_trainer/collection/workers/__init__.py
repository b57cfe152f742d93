"""The simulator processes, and the pool that hands work to them."""
