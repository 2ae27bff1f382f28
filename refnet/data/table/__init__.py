"""Tables in text files, read as people save them, or refused with the reason.

`records` cuts lines into cells at the `delimiter`; `header` and `footer` find the data among them,
and `grid` names its columns. `roles` says what each holds, and `numbers` reads most of them.
"""

from refnet.data.table.matching import read_columns
from refnet.data.table.reading import Table, read_table

__all__ = ["Table", "read_columns", "read_table"]
