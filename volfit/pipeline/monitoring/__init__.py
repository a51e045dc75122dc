"""Today's run against earlier ones, and telling someone when it needs action."""
