"""What each candidate policy would have earned, from a log of another policy's decisions."""
