name: auto-table3
title: "auto on MICS's Table 3"
datasets: [musk1, musk2, elephant, fox, tiger]
protocol: {kind: cross-validation, folds: 10, test_as_target: true}
methods: [auto, mi-svm, miles, mi-kernel, migraph, misssvm, mics]
trials: 10
seed: 0
report:
  published: mics-table3
  groups:
    development: [musk1, elephant]
    held-out: [musk2, fox, tiger]
    without fox: [musk1, musk2, elephant, tiger]
quick: {trials: 1, datasets: [musk1]}
