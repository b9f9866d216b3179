baseline: baseline.json
defaults: {precision: 0.8}
layers:
  by position: {scores: scores.csv, shipped_policy: policy.json}
  by id: {scores: scores.csv, columns: {id: clip}, trim: true, shipped_policy: policy.json}
  by group: {scores: scores.csv, columns: {group: take}, method: strict, shipped_policy: policy.json}
  counted: {scores: scores.csv, columns: {count: n, fold: cv}, shipped_policy: policy.json}
