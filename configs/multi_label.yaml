name: multi-label
title: "Several labels for a bag: 19 bird species, and 5 kinds of scene"
datasets: [birds, scenes]
protocol:
  - {kind: given-splits, datasets: [birds], test_as_target: false}
  - {kind: holdout, datasets: [scenes], test_share: 0.25, test_as_target: false}
methods: [auto, mean-pool, softmax-pool, abmil]
trials: 3
seed: 0
tuning_folds: 3
report: {metrics: [hamming, auc], published: miml-birds}
quick: {trials: 1, datasets: [birds], methods: [mean-pool]}
