"""From starting values to the likelihood's highest maximum, and a review of it."""
