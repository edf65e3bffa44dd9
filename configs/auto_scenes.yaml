name: auto-scenes
title: "auto on SIVAL's scenes"
datasets: [sival_apple, sival_cokecan, sival_goldmedal, sival_smileyfacedoll, sival_wd40can]
protocol: {kind: group-shift, shift: [true, false]}
# Every method that suits. Those that trail on the first splits run only those. A network searches no grid.
methods:
  - auto
  # The grids of sival-scenes.
  - mi-svm
  - {method: miles, grid: &miles {gamma_scale: [0.1, 0.01, 1.0], C: [10.0, 100.0, 1000.0]}}
  - method: mi-kernel
    grid: &kernel {gamma_scale: [1.0, 0.2, 5.0], normalization: [mean, cosine], C: [1.0, 10.0, 100.0, 1000.0, 10000.0]}
  - {method: migraph, grid: *kernel}
  - misssvm
  - mi-svm+
  - {method: miles+, grid: *miles}
  - {method: mics, grid: {gamma_scale: [1.0, 0.2, 5.0], epsilon: [1.0, 0.5, 2.0], C: [1.0, 10.0, 100.0, 1000.0, 10000.0]}}
  - {method: milud, trials: 1}
  - {method: pu-skc, trials: 1}
  - {method: citation-knn, trials: 1}
  - {method: amilgdm, trials: 1}
  - {method: ki-svm, trials: 1}
  - {method: bag-svm, trials: 1}
  - {method: em-dd, trials: 1}
  - {method: mivlad, trials: 1}
  - {method: mifv, trials: 1}
  - {method: mind, trials: 1}
  - {method: mean-pool, trials: 1}
  - max-pool
  - softmax-pool
  - {method: mi-net, selection: none}
  - {method: abmil, selection: none, trials: 1}
  - {method: dsmil, selection: none, trials: 1}
  - {method: clam, selection: none, trials: 1}
  - {method: transmil, selection: none, trials: 1}
trials: 10
seed: 0
report:
  groups:
    development: [sival_apple, sival_cokecan]
    held-out: [sival_goldmedal, sival_smileyfacedoll, sival_wd40can]
quick: {trials: 1, datasets: [sival_apple], methods: [auto, mi-kernel, mics]}
