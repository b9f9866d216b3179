baseline: baseline.json
defaults: {precision: 0.8}
layers:
  top: {scores: scores.csv, decide: argmax, model: model.bin, min_recall: 0.7}
  next: {scores: scores.csv, after: {layer: top, class: owl}, ignore: [wren, rain]}
  weighed: {scores: scores.csv, columns: {group: take, weight: w}, prevalence: 0.4, fpr: 0.2}
  distance: {scores: scores.csv, columns: {score: far}, positive: owl, lower_is_better: true, recall: 0.8}
  locked: {scores: scores.csv, columns: {score: p_wren}, positive: wren, threshold: 0.5, recall: 0.8, fpr: 0.2}
  hard: {scores: scores.csv, columns: {prediction: guess}, recall: 0.5}
  tiers: {scores: scores.csv, columns: {score: p_owl}, positive: owl, precision: 0.9, review: {recall: 0.95}}
  timed: {scores: scores.csv, columns: {score: p_owl, time: day}, positive: owl}
