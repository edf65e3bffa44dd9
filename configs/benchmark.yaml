name: benchmark
title: "The standard benchmark: 10-fold cross-validation on Musk1, Musk2, Fox, Tiger and Elephant"
datasets: [musk1, musk2, fox, tiger, elephant]
protocol: {kind: cross-validation, folds: 10, test_as_target: false}
# With both classes labelled and no target sample, mi-svm+ is mi-svm, miles+ is miles, and nnpu is softmax-pool.
methods:
  - auto
  - mean-pool
  - max-pool
  - softmax-pool
  - summary-forest
  - instance-forest
  - landmark-ridge
  # As published, every neighbour has one vote, whatever the size of its class.
  - {method: citation-knn, params: {class_weight: null}}
  - em-dd
  - mi-svm
  - bag-svm
  - misssvm
  - {method: ki-svm, trials: 1}
  - miles
  - mi-kernel
  - migraph
  - mics
  - mind
  - mivlad
  - mifv
  - amilgdm
  - pu-skc
  - milud
  # A network chooses its epoch on bags that it holds out. Searching its grid too would take eleven fits for one.
  - {method: mi-net, selection: none, trials: 1}
  - {method: abmil, selection: none}
  - {method: dsmil, selection: none, trials: 1}
  - {method: clam, selection: none, trials: 1}
  - {method: transmil, selection: none, trials: 1}
trials: 10
seed: 0
report: {metrics: [accuracy, auc], published: mics-table3, transpose: true}
quick: {trials: 1, datasets: [musk1], methods: [citation-knn, mind]}
