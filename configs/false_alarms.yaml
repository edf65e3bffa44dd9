name: false-alarms
title: "The share of negative test bags above a conformal threshold"
datasets: [corel_dogs, corel_horses, corel_mountains, corel_sunset, corel_cars]
protocol:
  - {kind: holdout, test_share: 0.6, test_as_target: true}
  # These sets have 600 negative bags, so no negative is a copy of another.
  - {kind: negative-unlabeled, split: disjoint, labeled: 150, unlabeled: 100, test_per_class: 180, noise: 0}
methods: [auto, milud]
trials: 6
seed: 0
report: {metrics: [false_alarms_1, false_alarms_5, false_alarms_10, detected_5]}
quick: {trials: 1, datasets: [corel_dogs]}
