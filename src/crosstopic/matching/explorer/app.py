"""The explorer's pages. They are plain forms and links, so each search has its address and Back works."""

from typing import Annotated, Any, Literal

import numpy as np
from fastapi import FastAPI, Form, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from pydantic import BaseModel, Field

from crosstopic.errors import InputError
from crosstopic.io.dates import PERIODS
from crosstopic.matching.charts import comparison_chart, report_charts
from crosstopic.matching.comparing import compare, differing
from crosstopic.matching.explorer.session import Session
from crosstopic.matching.findings import cluster_names
from crosstopic.report.charts import MEDIA, Chart
from crosstopic.report.pages import render
from crosstopic.text.searching import search_words
from crosstopic.web.guards import guard, own_pages_only
from crosstopic.web.listening import LOOPBACK

PAGE = 50  # documents
_MOST_ROWS = 1000  # of a comparison that are listed


class Search(BaseModel):
    words: str = ""
    level: int = 1
    cluster: int | Literal[""] = ""
    language: str = ""
    column: str = ""
    value: str = ""
    page: int = Field(1, ge=1)


class Comparison(BaseModel):
    by: str = "language"
    level: int = 1
    every: str = ""


class Edit(BaseModel):
    action: Literal["rename", "merge", "split", "move", "unmatch", "undo"]
    seen: int
    cluster: int = 0
    other: int = 0
    language: str = ""
    name: str = ""

    def arguments(self) -> dict[str, Any] | None:
        """For `ClusterMatcher.edit`."""
        part = self.cluster, self.language
        each: dict[str, Any] = {"rename": {self.cluster: self.name}, "merge": [(self.cluster, self.other)]}
        each |= {"split": [self.cluster], "move": {part: self.other}, "unmatch": [part]}
        return {self.action: each[self.action]} if self.action in each else None


def create_app(session: Session) -> FastAPI:
    app, texts = FastAPI(openapi_url=None), session.texts
    app.add_middleware(own_pages_only)
    guard(app, LOOPBACK)

    def page(name: str, status: int = 200, **values: Any) -> HTMLResponse:
        shared = session.now.cards | {"live": True, "texts": texts, "n_levels": len(session.now.model.mixups)}
        return HTMLResponse(
            render(f"explorer/{name}.html", "figures.js", "explorer/forms.js", **shared | values), status
        )

    def problem(request: Request, error: Exception) -> Response:
        if isinstance(error, RequestValidationError):
            error = InputError("; ".join(f"{fault['loc'][1]}: {fault['msg']}" for fault in error.errors()[:1]))
        return page("problem", 400, problem=str(error))

    for kind in (InputError, OSError, RequestValidationError):
        app.add_exception_handler(kind, problem)

    @app.get("/")
    def overview() -> HTMLResponse:
        return HTMLResponse(session.now.overview)

    @app.get("/documents")
    def documents(search: Annotated[Search, Query()]) -> HTMLResponse:
        now, words = session.now, search_words(search.words)
        (clusters, parts), wanted = now.model.at_level(search.level), texts.having(words)
        if search.cluster != "":
            wanted &= clusters == search.cluster
        if search.language:
            wanted &= np.array([name == search.language for name in now.cards["languages"]])[now.model.languages]
        if search.column and (value := search.value.strip()):
            exact = (cells := texts.column(search.column).str.strip()) == value
            wanted &= (exact if exact.any() else cells.str.lower() == value.lower()).to_numpy(bool)
        found = now.surest_first[wanted[now.surest_first]]
        found = found[np.argsort((texts.ids != search.words.strip()).to_numpy(bool)[found], kind="stable")]
        shown = now.rows(found[(search.page - 1) * PAGE : search.page * PAGE])
        entries = [(one, texts.passage(one.document, words)) for one in shown]
        counts = {"found": len(found), "n_pages": -(-len(found) // PAGE)}
        return page("documents", search=search, level_names=cluster_names(parts), entries=entries, **counts)

    @app.get("/document")
    def document(row: Annotated[int, Query(ge=0, lt=len(texts.ids))]) -> HTMLResponse:
        now, (one,) = session.now, session.now.rows(np.array([row]))
        levels = map(now.model.at_level, range(1, len(now.model.mixups) + 1))
        path = [(each[row], cluster_names(parts)[each[row]]) for each, parts in levels if each[row] >= 0]
        entries = [(other, texts.passage(other.document, [])) for other in now.rows(now.neighbours(row))]
        cells = texts.columns.iloc[row].to_dict()
        return page("document", one=one, content=texts.texts.iloc[row], path=path, entries=entries, cells=cells)

    def compared(asked: Comparison) -> Chart:
        model = session.now.model
        groups = model.assignments["language"] if asked.by == "language" else texts.column(asked.by)
        return comparison_chart(model, compare(model, groups, asked.level, asked.every or None))

    @app.get("/compare")
    def comparison(asked: Annotated[Comparison, Query()]) -> HTMLResponse:
        table = (chart := compared(asked)).data
        rows, differs = list(table.head(_MOST_ROWS).itertuples()), differing(table).to_dict()
        return page("compare", asked=asked, periods=PERIODS, chart=chart, rows=rows, differs=differs)

    @app.get("/compare.pdf")
    def comparison_pdf(asked: Annotated[Comparison, Query()]) -> Response:
        return Response(compared(asked).drawn("pdf"), media_type=MEDIA["pdf"])

    @app.get("/chart")
    def chart_pdf(name: str) -> Response:
        if name not in (charts := report_charts(session.now.model)):
            raise InputError(f"There is no chart {name!r}.")
        return Response(charts[name].drawn("pdf"), media_type=MEDIA["pdf"])

    @app.get("/edit")
    def editor(cluster: int = -1) -> HTMLResponse:
        shown = session.now.cards["clusters"]
        made = {"edits": session.now.model.summary["edits"], "session": session}
        return page("edit", cluster=cluster if cluster in shown else next(iter(shown)), **made)

    @app.post("/edit")
    def edit(asked: Annotated[Edit, Form()]) -> Response:
        session.change(asked.seen, asked.arguments())
        after = {"merge": min(asked.cluster, asked.other), "move": asked.other}.get(asked.action, asked.cluster)
        return RedirectResponse(f"edit?cluster={after}", 303)

    return app
