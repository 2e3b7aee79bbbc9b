"""What decides the clusters that inference starts from: one space for all languages, and its neighbour graph."""
