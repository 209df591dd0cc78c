"""The replay table: a row for each round, with every action's outcome and every expert's advice."""
