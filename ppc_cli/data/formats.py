"""Excel, Parquet, Stata and R files → cells of text, which are then typed just as a CSV file's are."""

import csv
import io
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from ppc_cli.config import Data
from ppc_cli.data.csv_file import Grid, read_grid
from ppc_cli.errors import InputError, suggestion


def _excel(file: io.BytesIO) -> Any:
    import pandas as pd

    return pd.read_excel(file, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")


def _parquet(file: io.BytesIO) -> Any:
    import pandas as pd

    return pd.read_parquet(file, engine="pyarrow", dtype_backend="numpy_nullable")


def _stata(file: io.BytesIO) -> Any:
    import pandas as pd

    # The codes, as Stata's own models use them: a labelled 0/1 outcome stays a number.
    return pd.read_stata(file, convert_categoricals=False)


def _rds(file: io.BytesIO) -> Any:
    import pandas as pd
    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(days, unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s").round("us"),
        "integer64": lambda bits, _: pd.arrays.IntegerArray(bits.view("i8"), bits.view("i8") == -(2**63)),
    }
    return rdata.read_rds(file, constructor_dict=classes)


@dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[io.BytesIO], Any]
    extra: str = ""


_EXCEL = Format("a workbook", _excel, "excel")
FORMATS = {
    ".xlsx": _EXCEL,
    ".xls": _EXCEL,
    ".ods": _EXCEL,
    ".parquet": Format("Parquet", _parquet, "parquet"),
    ".dta": Format("a Stata file", _stata),
    ".rds": Format("an R object", _rds, "rds"),
}


def is_workbook(suffix: str) -> bool:
    return FORMATS.get(suffix) is _EXCEL


def read_format(raw: bytes, suffix: str, options: Data, in_use: Collection[str], notes: list[str]) -> Grid:
    content = _load(raw, FORMATS[suffix])
    decimal = options.decimal or "."
    if is_workbook(suffix):
        return _sheet_grid(_choose_sheet(content, options.sheet, notes), in_use, decimal)
    return _frame_grid(content, decimal, has_factors=suffix == ".rds")


def _load(raw: bytes, form: Format) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # rdata warns of each class of a tibble
            return form.read(io.BytesIO(raw))
    except ImportError:
        raise InputError(f"its reader is not installed. Run: pip install 'ppc-cli[{form.extra}]'") from None
    except MemoryError:
        raise
    except Exception as error:  # the readers share no class for a damaged file
        reason = str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
        raise InputError(f"cannot read it as {form.name} ({reason}). Save it again, or as CSV.") from None


def _choose_sheet(sheets: dict[str, Any], name: str | None, notes: list[str]) -> Any:
    if name is not None:
        if name not in sheets:
            raise InputError(f"there is no sheet `{name}`. {suggestion(name, sheets, 'sheets')}")
        return sheets[name]
    filled = [title for title, sheet in sheets.items() if sheet.size]
    if not filled:
        raise InputError("every sheet is empty.")
    if len(filled) > 1:
        notes.append(f"Read `{filled[0]}`, the first of {len(filled)} sheets. For another, under `data` set `sheet`.")
    return sheets[filled[0]]


def _sheet_grid(sheet: Any, in_use: Collection[str], decimal: str) -> Grid:
    """A sheet has titles and empty rows as a CSV file does. Each row becomes one line, to keep its number."""
    columns = [[" ".join(cell.splitlines()) for cell in _cells(column, decimal)] for _, column in sheet.items()]
    text = io.StringIO()
    csv.writer(text).writerows(zip(*columns))
    return read_grid(text.getvalue(), in_use, ",")


def _frame_grid(frame: Any, decimal: str, has_factors: bool) -> Grid:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError("it holds no data frame. Save one with saveRDS(); for a list of inputs, use `inputs_file`.")
    if frame.empty:
        raise InputError("there are no rows of data.")
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    level_orders = {
        position: tuple(map(str, kind.categories))
        for position, kind in enumerate(frame.dtypes)
        if isinstance(kind, pd.CategoricalDtype) and (kind.ordered or has_factors)
    }
    columns = [_cells(column, decimal) for _, column in frame.items()]
    return Grid([str(name).strip() for name in frame.columns], columns, None, ",", level_orders)


def _cells(column: Any, decimal: str) -> tuple[str, ...]:
    # Single precision is kept, so that its 0.1 is spelt 0.1.
    entries = column.to_numpy("float32") if str(column.dtype).lower() == "float32" else column.tolist()
    return tuple("" if is_missing else _cell(entry, decimal) for entry, is_missing in zip(entries, column.isna()))


def _cell(entry: Any, decimal: str) -> str:
    if isinstance(entry, float | np.floating):
        return str(entry).removesuffix(".0").replace(".", decimal)
    if isinstance(entry, datetime):
        return str(entry).removesuffix(" 00:00:00")
    return str(entry)
