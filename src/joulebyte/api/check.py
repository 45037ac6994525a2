"""The command `check`."""

from pathlib import Path
from typing import Unpack

from joulebyte.analysis.summary.budgets import Limit, check_lives, check_rows
from joulebyte.api.analyze import Stored, load, paths_of
from joulebyte.api.battery import battery, is_product
from joulebyte.api.compare import write_verdict
from joulebyte.api.keywords import CheckKeywords
from joulebyte.core.budget import Budget, Side
from joulebyte.core.comparison import WORST_FIRST
from joulebyte.core.errors import InputError
from joulebyte.core.files import require_writable
from joulebyte.core.options.base import refuse
from joulebyte.core.options.battery import ProductOptions
from joulebyte.core.options.check import PRODUCT_METRICS, CheckOptions, limit_of
from joulebyte.reports.decisions import budget_table


def check(source: Stored, **keywords: Unpack[CheckKeywords]) -> Budget:
    """Judge whether a run, a result or a product's TOML file keeps within `max` and `min`.

    For a run, the keywords of `battery` give the life that `min="life=2years"` asks about.
    """
    options = CheckOptions.parse(keywords)
    sides: dict[Side, dict[str, str]] = {"max": options.max, "min": options.min}
    limits = [
        Limit(metric, side, *limit_of(metric, text))
        for side, texts in sides.items()
        for metric, text in texts.items()
    ]
    if not limits:
        raise InputError("Give a budget, like --max energy=80uJ or --min life=2years.")
    of_lives = [limit for limit in limits if limit.metric in PRODUCT_METRICS]
    of_rows = [limit for limit in limits if limit not in of_lives]
    if of_rows and isinstance(source, str | Path) and is_product(Path(source)):
        raise InputError(f"A product has no one {of_rows[0].metric}. Check its run for that.")
    product = options.given_of(ProductOptions)
    refuse({"that needs a budget for life or current": () if of_lives else product})
    outputs = list(filter(None, (options.markdown, options.junit)))
    require_writable(outputs, options.force, paths_of(source))
    budget = Budget(verdict="pass", rows=[])
    if of_rows:
        result = load(source)
        rows = check_rows(result, of_rows, options.case)
        own = [
            w for row in result.rows for w in row.warnings if row.label in {r.label for r in rows}
        ]
        budget = budget.replace(rows=rows, warnings=list(dict.fromkeys([*result.warnings, *own])))
    if of_lives:
        lives = battery(source, **product)
        rows = [*budget.rows, *check_lives(lives, of_lives, options.case)]
        budget = budget.replace(
            rows=rows, notes=lives.notes, warnings=budget.warnings + lives.warnings
        )
    budget = budget.replace(
        verdict=min((row.verdict for row in budget.rows), key=WORST_FIRST.index)
    )
    write_verdict(options, budget, budget_table(budget))
    return budget
