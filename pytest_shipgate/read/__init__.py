"""Reading score files and arrays into one in-memory form, the `Dataset`. Only this package uses Polars.

A module imports only from those before it in this list:

    limits files header text json binary    each file becomes a `LoadedFile`
    objects                                 so does the table that a function returns
    cells nested tables                     the files of a layer become a `Table`
    columns roles join labels design        its rows become labelled samples
    scores dense sparse hard_labels         its score columns become `Scores`
    doubts notes overview                   what may have been misread, and what the columns hold
    layer arrays                            the entry points, for files and for arrays
"""
