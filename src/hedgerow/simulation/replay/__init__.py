"""`replay`: a simulation on a table, with what the table shows in hindsight and a report."""
