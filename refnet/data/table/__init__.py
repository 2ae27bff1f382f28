"""Tables in text files, read as people save them, or refused with the reason.

`lines` opens a file. `delimited` finds the data in it, with the help of `records`, `dialect`,
`header` and `footer`, and `arff` does so for Weka's format. Either is a `source` of blocks of rows,
which `grid` gathers. What the columns hold is for `refnet.data.columns` to say.
"""

from refnet.data.table.reading import Table, read_table

__all__ = ["Table", "read_table"]
