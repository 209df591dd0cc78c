"""The replay table: a row per round, with every action's outcome and every expert's advice."""
