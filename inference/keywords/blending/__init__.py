"""Where the reranker's training does not reach: long texts, a vocabulary alone, and records that were learned later."""
