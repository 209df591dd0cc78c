"""Logged decisions in, checked batches out. Only the outcome of the action played is known."""
