"""Acting with NumPy alone. These modules import nothing else, so that an exported policy can carry them along."""
