"""Readers of logged decisions, where only the outcome of the action played is known."""
