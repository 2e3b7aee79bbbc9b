"""JMVAE-RNN: its batches, its training, and keywords decoded from it."""
