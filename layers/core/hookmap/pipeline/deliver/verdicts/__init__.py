"""Filters that read lookups or carried members, whose verdict on an event a late one can overturn."""
