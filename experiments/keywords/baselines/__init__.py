"""The models that the JMVAE-RNN paper discusses. Each takes training records, a number of topics and a seed."""
