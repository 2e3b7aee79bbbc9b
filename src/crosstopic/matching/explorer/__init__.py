"""`crosstopic explore`: a result's pages, served over all its documents."""
