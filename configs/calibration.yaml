name: calibration
title: "How good the probabilities are"
datasets: [musk1, musk2, elephant, fox, tiger, corel_bm, corel_hd]
protocol:
  - {kind: holdout, test_as_target: true}
  # At this prior the unlabelled bags, for which the probabilities are meant, are balanced as the test bags are.
  - {kind: negative-unlabeled, split: disjoint, negative_prior: 0.5, datasets: [elephant, fox, tiger, corel_bm, corel_hd]}
methods: [auto, mi-kernel, milud]
trials: 5
seed: 0
report: {metrics: [brier, calibration_error, accuracy]}
quick: {trials: 1, datasets: [corel_hd]}
