"""The reports of a run.

`blocks` chooses and groups what a run says, from the words in `sentences` and `tables`. `terminal`, `markdown`, `html`
and `notebook` only lay those blocks out. `json` and `policy_file` are for programs, and read the results directly.
"""
