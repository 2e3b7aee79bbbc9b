"""Files to tables and back, for both jobs: formats, columns, safe writes, model files, checkpoints and hosts."""
