"""Gives an event that holds only what changed the other members of its record, from earlier events."""
