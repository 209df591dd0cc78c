"""Simulate learners on a table of past rounds, and report how they compare with its experts."""
