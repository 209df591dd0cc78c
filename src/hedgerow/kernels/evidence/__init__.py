"""The sums behind the leaderboard. `hedgerow.verdict` reads them."""
