"""Tables of numbers in text files, read as people save them, or refused with the reason.

A file passes through these modules in turn:

    records       bytes -> numbered lines -> rows of cells
    delimiter     which character separates the cells
    header        where the column names stand, and where the data begins
    footer        notes and totals below the data
    grid          the cells as named columns
    numbers       a column as numbers
    roles         which columns are inputs, and whether the target holds numbers or labels
    reading       `read_table`
    matching      `read_columns`, for new rows that a model is to predict

`options` holds what the user can settle by hand, and `cells` what a single cell can be.
"""

from refnet.data.table.matching import read_columns
from refnet.data.table.reading import Table, read_table

__all__ = ["Table", "read_columns", "read_table"]
