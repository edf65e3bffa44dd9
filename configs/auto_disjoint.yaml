name: auto-disjoint
title: "auto on MILUD's own data, with no copies shared by training and test"
datasets: [corel_bm, corel_hd, atoms, bonds, elephant, tiger]
protocol: {kind: negative-unlabeled, negative_prior: [0.1, 0.3, 0.5, 0.7], split: disjoint}
# Every method that suits. Those that trail on the first splits run only those. A network searches no grid.
methods:
  - auto
  - milud
  - mi-kernel
  - mivlad
  - {method: pu-skc, trials: 2}
  - {method: citation-knn, trials: 2}
  - {method: amilgdm, trials: 2}
  - {method: ki-svm, trials: 2}
  - {method: mics, trials: 2}
  - {method: mi-svm, trials: 2}
  - {method: bag-svm, trials: 2}
  - {method: em-dd, trials: 2}
  - {method: miles, trials: 2}
  - {method: migraph, trials: 2}
  - {method: misssvm, trials: 2}
  - {method: mifv, trials: 2}
  - {method: mind, trials: 2}
  - {method: mean-pool, trials: 2}
  - {method: max-pool, trials: 2}
  - {method: softmax-pool, trials: 2}
  - {method: nnpu, trials: 2}
  - {method: mi-net, selection: none, trials: 1}
  - {method: abmil, selection: none, trials: 1}
  - {method: dsmil, selection: none, trials: 1}
  - {method: clam, selection: none, trials: 1}
  - {method: transmil, selection: none, trials: 1}
trials: 30
seed: 0
report:
  groups:
    development: [corel_bm, atoms, elephant]
    held-out: [corel_hd, bonds, tiger]
quick: {trials: 2, datasets: [corel_hd], methods: [auto, milud]}
