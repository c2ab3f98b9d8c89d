"""Documents that are the rows of a pandas DataFrame."""

from typing import TYPE_CHECKING, Any

from irkit.errors import InputError
from irkit.formats.documents.fields import find_id
from irkit.formats.documents.options import field_name
from irkit.formats.frames import id_texts

if TYPE_CHECKING:
    from pandas import DataFrame


def frame_records(frame: "DataFrame", id_field: str | None) -> list[dict[Any, Any]]:
    """The rows as dictionaries. The ids are a column or else the index, spelt as in runs and qrels."""
    for name in frame.columns[frame.columns.duplicated()][:1]:
        raise InputError(f"There are several columns called {name} in the documents. Keep one.")
    if _id_column(frame, id_field) is None:
        frame = frame.reset_index([name for name in frame.index.names if name not in (None, *frame.columns)])
    records = frame.to_dict("records")
    if (column := _id_column(frame, id_field)) is not None and frame[column].dtype.kind == "f":
        for record, doc_id in zip(records, id_texts(frame[column], "documents", "document"), strict=True):
            record[column] = doc_id
    return records


def _id_column(frame: "DataFrame", id_field: str | None) -> Any:
    columns = {field_name(str(name)): name for name in frame.columns}
    return columns.get(find_id(list(columns), field_name(str(id_field)) if id_field else None) or "")
