"""What the labelling page and the leaderboard's share."""
