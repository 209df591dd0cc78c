"""Readers that turn files and frames into checked arrays.

Every reader shares `actions` (which action a cell names, and when it abstains), `layout` (the columns
EXPERT and EXPERT:ACTION) and `advice` (cells to arrays). `replay` reads tables that hold every action's
outcome, `logs` reads logged decisions, and `request_frames` reads frames given to a bandit.

A client imports `names`, `actions`, `layout` and `request_frames`, so they load neither Numba nor Polars.
"""
