name: mics-table3
title: "MICS, Table 3: cross-validation, with no shift"
datasets: [musk1, musk2, elephant, fox, tiger]
protocol: {kind: cross-validation, folds: 10, test_as_target: true}
methods: [mi-svm, miles, mi-kernel, migraph, misssvm, mics]
trials: 10
seed: 0
report:
  published: mics-table3
  test: paired
  reference: mics
  groups: {without fox: [musk1, musk2, elephant, tiger]}
quick: {trials: 1, datasets: [musk1]}
