"""The second stage: the files of a layer as one table, and what its cells mean."""
