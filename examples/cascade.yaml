# Two layers, gated as they are served. Run it with: make demo
defaults:
  precision: 0.9
  min_recall: 0.7

layers:
  shapes:  # does the digit have a loop?
    scores: scores/shapes.csv
    decide: argmax
    precision: 0.98

  loops:  # which of 0, 6, 8 and 9 is it?
    scores: scores/loops.csv
    decide: argmax
    after: {layer: shapes, class: loop}
