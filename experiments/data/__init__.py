"""The benchmark tables, and how they are made from their public sources."""
