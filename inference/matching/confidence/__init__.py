"""What decides a match's confidence: features of each language's part of a cluster, and a regression on them."""
