# The gate on this repository's example scores. Run it with: make demo
defaults:
  precision: 0.95
  min_support: 20

layers:
  digits:
    scores: examples/scores/digits.csv
    min_recall: 0.7
    shipped_threshold: 0.85  # one global threshold, to show what it costs in recall

  iris:
    scores: examples/scores/iris.csv
    columns: {score: margin}
    positive: virginica
    precision: 0.8
    classes:
      virginica:
        waive:
          reason: the model is drowned in 200 noise features on purpose, and cannot reach 80%
          checks: [reach]
