"""What decides a document's cluster: the posterior, by Gibbs chains or EM, from a start in `embedding`."""
