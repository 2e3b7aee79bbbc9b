"""What decides a keyword's score: the candidates, their features, and the reranker that weighs those."""
