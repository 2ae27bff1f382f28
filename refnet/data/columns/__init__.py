"""What a column of a table is, and its values: the same for a file, a frame, a dict or an array.

Each source gives `cells`. `kinds` decides whether they are `numbers`, `dates`, `levels` or
`identifiers`, and reads them.
"""
