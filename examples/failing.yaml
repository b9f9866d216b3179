# A gate that fails, to show the messages: pytest --shipgate-config=examples/failing.yaml -m shipgate
layers:
  digits:
    scores: scores/digits.csv
    precision: 0.95
    classes:
      0: {precision: 0.99}  # unreachable: 178 positives cannot show 99%
      1: {max_swing: 0.2}  # its threshold depends on which fold is left out
