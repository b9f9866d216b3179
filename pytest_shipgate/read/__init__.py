"""Reading score files and arrays into one in-memory form, the `Dataset`. Only this package uses Polars.

A module imports only from those before it in this list:

    limits files folders                      a layer's files are found
    header text json binary                   each file becomes a `LoadedFile`
    objects                                   so does the table that a function returns
    cells nested tables                       the files of a layer become a `Table`
    columns roles join labels times design    its rows become labelled samples
    scores dense sparse hard_labels           its score columns become `Scores`
    repeats unjoined self_labels doubts       what may have been misread
    notes overview                            what a run says of the reading, and what the columns hold
    layer arrays                              the entry points, for files and for arrays
    production                              the entry point for an audit, whose rows need no labels
"""
