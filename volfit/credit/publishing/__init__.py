"""A result as people and programs get it: its record, its notes, its text and its plot."""
