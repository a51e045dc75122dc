"""A desk's positions in a run: read, valued, kept for stored dates, limited and traded on paper."""
