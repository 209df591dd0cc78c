"""All that rests on Numba's internals. Check it first when Numba is upgraded."""
