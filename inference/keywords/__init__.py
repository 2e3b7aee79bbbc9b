"""Keyword recommendation on arrays: a network proposes keywords, and a reranker scores them."""
