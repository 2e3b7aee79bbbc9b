"""The methods that the cluster-matching paper compares with. Each takes one count matrix for each language."""
