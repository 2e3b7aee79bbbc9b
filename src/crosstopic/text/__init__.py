"""Text to words, for both jobs: languages, tokens, stems, stop words, subwords and encoders."""
