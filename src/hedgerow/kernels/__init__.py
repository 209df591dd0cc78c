"""Compiled building blocks. They take arrays and scalars only, and trust their callers to have checked them."""
