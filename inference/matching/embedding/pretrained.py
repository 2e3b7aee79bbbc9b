"""Join a pretrained encoder's vectors to the learned space, in each language as far as the encoder knows it."""

import numpy as np

from crosstopic.inference.linalg import principal_axes, rotation, unit, whitening
from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.embedding.space import Pretrained, centred
from crosstopic.inference.matching.embedding.subspace import Subspace
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.sparse import group_matrix
from crosstopic.models.views import Floats, Ints

_LEAST_DOCUMENTS = 20  # that a language needs to be judged


def _cosines(lefts: list[Floats], rights: list[Floats]) -> Floats:
    """Language × language: the cosines between the matrices leftᵀ right, less each document's product with itself."""
    flat = np.array([(left.T @ right).ravel() for left, right in zip(lefts, rights, strict=True)])
    own = [(left**2).sum(1) @ (right**2).sum(1) for left, right in zip(lefts, rights, strict=True)]
    products = flat @ flat.T - np.diag(own)
    lengths = np.sqrt(np.maximum(np.diag(products), 0.1 * np.array(own) + 1e-9))
    return np.asarray(products / np.outer(lengths, lengths) * (1 - np.eye(len(own))))


def agreement(components: list[Floats], points: list[Floats], families: Ints) -> Floats:
    """Language × language: how alike the encoder treats two languages, from 0 to 1.

    In two languages that it knows, one theme lies in one direction, so the vectors covary with the learned points in
    the same way. Where the points are not yet in one space, the vectors' own covariances are compared, which is laxer.
    """
    evenly = whitening(np.vstack(components))
    whitened = [unit(some @ evenly) for some in components]
    return np.where(families[:, None] == families, _cosines(whitened, points), _cosines(components, components) ** 2)


def join(subspace: Subspace, seen: Collection, coordinates: Floats) -> Subspace:
    """The subspace with the encoder's vectors, as a sample of documents, which have these coordinates, shows them."""
    rows, n_languages = np.flatnonzero(seen.vectors.any(1)), seen.n_languages
    vectors, languages, coordinates = seen.vectors[rows], seen.languages[rows], coordinates[rows]
    sizes = (members := group_matrix(languages, n_languages + 1)).sum(1)
    means = np.asarray((members @ unit(vectors) + unit(vectors).mean(0)) / (sizes + 1)[:, None], np.float32)
    axes = principal_axes(plain := centred(vectors, means, languages))[1][:, : TUNING.encoder_components]
    (space, _, families, _), trust = subspace, np.ones(n_languages + 1, np.float32)
    points, size = coordinates @ space.maps[-1], coordinates.shape[1]

    if len(judged := np.flatnonzero(sizes >= _LEAST_DOCUMENTS)) > 1:
        encoded = [unit(plain[languages == language] @ axes) for language in judged]
        learned = [unit(points[languages == language]) for language in judged]
        best = agreement(encoded, learned, families[judged]).max(1)
        trust[judged] = np.interp(best, TUNING.encoder_agreement, [0, 1])
        trust[sizes < _LEAST_DOCUMENTS] = trust[judged].mean()
    trust[:-1] *= sizes[:-1] > 0
    if not trust[:-1].any():
        return subspace

    axes = np.asarray(axes @ whitening(plain @ axes, TUNING.encoder_whitening), np.float32)
    components, maps = unit(plain @ axes), space.maps.copy()
    # Families that the encoder knows become one. Its vectors say how to turn each one's coordinates onto the first's.
    kin, families = np.where(trust[languages] >= 0.5, families[languages], -1), families.copy()
    first, *others = np.unique(kin[kin >= 0]).tolist() or [0]
    for family in others:
        own, reference = (components[kin == some].T @ points[kin == some] for some in (family, first))
        maps[:-1][families == family] @= rotation(own.T @ reference)
        families[families == family] = first

    weighted = coordinates * (trust[languages] * (subspace.families[languages] == first))[:, None]
    regression = np.linalg.solve(weighted.T @ coordinates + np.eye(size), weighted.T @ components)
    pretrained = Pretrained(means, axes, regression.astype(np.float32), trust)
    beside = np.zeros((len(maps), size + axes.shape[1], size + axes.shape[1]), np.float32)
    beside[:, :size, :size] = maps / np.linalg.norm(points, axis=1).mean().clip(1e-9)
    beside[:, size:, size:] = TUNING.encoder_weight * trust[languages].mean() * np.eye(axes.shape[1])
    space = space._replace(maps=beside, pretrained=pretrained)
    leading = principal_axes(space.points(seen.rows(rows), coordinates))[1][:, :size]
    return subspace._replace(space=space.turned(leading), families=np.unique(families, return_inverse=True)[1])
