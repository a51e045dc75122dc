"""Questions asked of stored runs: why VaR changed, and what trades would do."""
