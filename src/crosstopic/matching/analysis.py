"""What is done with a fitted matcher's own documents: comparing, editing, reading and publishing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from crosstopic.errors import InputError
from crosstopic.io.columns import TEXTS, recognised
from crosstopic.io.headers import column_name
from crosstopic.io.sources import Reader
from crosstopic.matching import outputs
from crosstopic.matching.joining import joined
from crosstopic.matching.model import MatcherModel
from crosstopic.parameters import check_number
from crosstopic.progress import listed
from crosstopic.report.charts import Chart
from crosstopic.web.listening import LOOPBACK, Server, open_port

if TYPE_CHECKING:
    from crosstopic.matching.estimator import ClusterMatcher


class Analysis:
    """Methods of `ClusterMatcher`."""

    model_: MatcherModel
    columns_: dict[str, str]
    _fitted: Callable[[MatcherModel], Self]
    _reader: Callable[[Iterable[str | None], Mapping[str, str]], Reader]

    @property
    def _model(self) -> MatcherModel:
        check_is_fitted(self)
        return self.model_

    def _with(self, model: MatcherModel) -> Self:
        other = copy(self)._fitted(model)
        other.columns_ = dict(self.columns_)
        cast(Any, other).assignments_.index = cast(Any, self).assignments_.index
        return other

    def compare(
        self, documents: Any = None, by: str = "language", *, level: int = 1, every: str | None = None
    ) -> pd.DataFrame:
        """`cluster, group, documents, share, low, high`: each cluster's share of each group, with a 90% interval.

        Args:
            documents: those of the fit, or any table with their `language` and `id`. Languages need none.
            by: "language", or a column of `documents`.
            level: of the clusters.
            every: "day", "week", "month" or "year", to gather a column of dates.
        """
        from crosstopic.matching.comparing import compare

        model, name = self._model, column_name(by)
        check_number("level", level, Integral, 1, len(model.mixups))
        if name == "language":
            return compare(model, model.assignments["language"], level, every)
        if documents is None:
            raise InputError(f"A result does not keep the column `{by}`. Give the documents that have it.")
        reader = self._reader((), self.columns_)
        if name in {one.name for one in recognised([name]) if one.role in (*TEXTS, "summary")}:  # so that it is no text
            reader.columns = replace(reader.columns, others={**reader.columns.others, "group": [name]})
        table, names = joined(model, documents, reader, name.__eq__)
        if name not in table:
            raise InputError(
                f"The input has no column `{by}`, but has {listed(names, 20) or 'only texts'}. Check --by."
            )
        return compare(model, table[name], level, every)

    def edit(
        self,
        *,
        merge: Iterable[Sequence[int]] = (),
        split: Iterable[int] = (),
        rename: Mapping[int, str] | None = None,
        move: Mapping[tuple[int, str], int] | None = None,
        unmatch: Iterable[tuple[int, str]] = (),
    ) -> Self:
        """A new matcher with level 1 corrected. Moves come first, and then merges, splits and names.

        For example `merge=[(3, 7)], split=[2], rename={4: "Sport"}, move={(5, "sw"): 8}, unmatch=[(6, "sw")]`.
        """
        from crosstopic.matching.editing import Edits, edited

        try:
            moves = {(cluster, language): end for (cluster, language), end in dict(move or {}).items()}
            parts, merges = [(cluster, language) for cluster, language in unmatch], list(map(list, merge))
            wanted = Edits(moves, parts, merges, list(split), dict(rename or {}))
        except (TypeError, ValueError) as error:
            forms = 'merge=[(3, 7)], split=[2], rename={4: "Sport"}, move={(5, "sw"): 8} or unmatch=[(6, "sw")]'
            raise InputError(f"An edit has the wrong form. Write {forms}.") from error
        return self._with(edited(self._model, wanted))

    def without_text(self) -> Self:
        """A new matcher whose report and folder have no excerpts."""
        return self._with(self._model.without_text())

    def overview(self) -> pd.DataFrame:
        """By cluster: its name, its size, and its documents in each language."""
        from crosstopic.matching.findings import overview

        return overview(self._model)

    def doubts(self) -> pd.DataFrame:
        """`cluster, doubt`: what the report says to doubt."""
        from crosstopic.matching.findings import doubts

        return doubts(self._model)

    def charts(self) -> dict[str, Chart]:
        """The report's: "shares", "map", and one for each quantity that was traced."""
        from crosstopic.matching.charts import report_charts

        return report_charts(self._model)

    def comparison_chart(self, comparison: pd.DataFrame) -> Chart:
        """The chart of a table from `compare`, or of some of its rows."""
        from crosstopic.matching.charts import comparison_chart

        return comparison_chart(self._model, comparison)

    def report(self) -> str:
        """The HTML of report.html."""
        from crosstopic.matching.page import cluster_page

        return cluster_page(self._model)

    def write(self, folder: str | Path) -> None:
        """Write the whole result as `crosstopic match` does. Unlike `save`, this keeps excerpts and allows edits."""
        check_is_fitted(self)
        outputs.check_folder(Path(folder), [])
        outputs.write_folder(cast("ClusterMatcher", self), Path(folder))

    def explore(
        self, documents: Any = None, *, port: int = 5000, output: str | Path | None = None, start: bool = True
    ) -> Server:
        """Serve the pages of `crosstopic explore` in the background, at the server's `url`, until its `stop()`.

        Edits are written to the folder `output`, by default a new `result-edited`. It needs the extra `serve`.
        """
        model, listening = self._model, open_port(LOOPBACK[0], port)
        try:
            from crosstopic.matching.explorer.app import create_app
            from crosstopic.matching.explorer.session import Session

            reader = self._reader((), self.columns_)
            table = None if documents is None else joined(model, documents, reader, lambda _: True)[0]
            session = Session(
                cast("ClusterMatcher", self), table, Path(output or outputs.unused_folder(Path("result")))
            )
        except BaseException:
            listening.close()
            raise
        server = Server(create_app(session), listening)
        return server.start() if start else server
