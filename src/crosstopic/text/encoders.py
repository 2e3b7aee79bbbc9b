"""Pretrained sentence encoders, which the extra `encoder` brings."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.models.views import Floats

_CHARACTERS_IN_A_TOKEN = 20  # at most. An encoder reads only so many tokens, and would first split the whole text


@lru_cache(1)
def _model(name: str) -> Any:
    try:
        import torch
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError("An encoder needs the extra `encoder`. In the clone, `pip install '.[encoder]'`.") from error
    try:
        model = SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The encoder {name} cannot be loaded ({str(error).splitlines()[0]}). "
            "Give the name or the folder of a sentence-transformers model."
        ) from error
    quicker = model.device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return model.to(torch.bfloat16) if quicker else model


def encoder_name(given: str | Path | None) -> str | None:
    """An encoder's name, or its folder as it is found from anywhere."""
    return str(Path(given).resolve() if Path(given).is_dir() else given) if given else None


def encode(name: str, texts: Sequence[str]) -> Floats:
    """Text × dimension, with zeros for an empty text."""
    model = _model(name)
    longest = _CHARACTERS_IN_A_TOKEN * min(model.max_seq_length or 512, 1 << 15)
    places, distinct = pd.factorize(np.array([text.strip()[:longest] for text in texts], object))
    vectors = model.encode(list(distinct), show_progress_bar=False) * (distinct != "")[:, None]
    return np.asarray(vectors[places], np.float32)
